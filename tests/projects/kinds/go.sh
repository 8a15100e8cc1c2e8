# shellcheck shell=bash disable=SC2034
# A Go module with a package below its top.

SETUP_WORDS='go mod download'

need_tools() {
  need go "$(command -v apt-get >/dev/null && echo golang-go || echo go)"
}

make_project() {
  go mod init example.invalid/shop
  write prices/total.go <<'END'
package prices

func total(first, second int) int { return first + second }
END
  write_test total 'total(1, 2) != 3'
}

# write_test NAME FAILING-CONDITION
write_test() {
  write "prices/$1_test.go" <<END
package prices

import "testing"

func Test_$1(t *testing.T) {
	if $2 {
		t.Fatal("wrong $1")
	}
}
END
}

run_tests() {
  go test ./...
}

add_function() {
  printf '%s\n' 'package prices' "func $1(price int) int { return price * $2 } " >"prices/$1.go"
  write_test "$1" "$1(1) != $2"
}

break_total() {
  printf '%s\n' 'package prices' 'func total(first, second int) int { return 0 }' >prices/total.go
}
