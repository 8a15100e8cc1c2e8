# shellcheck shell=bash
# Sourced by scripts/test-badge.sh: holds the badge's count to crank's own, on alerts that crank has written.
# It runs in a scratch directory, with `crank-alert` on PATH and the compiled tests/badge/main.swift as ./counter.

start_counter() {
  : >shown
  # shellcheck disable=SC2016 # The inner shell expands this.
  with_swift sh -c 'echo $$ >counter.pid; exec ./counter' >shown &
}

stop_counter() {
  [ -s counter.pid ] || return 0
  kill "$(<counter.pid)" || true
  rm counter.pid
  wait
}

add_alert() {
  crank-alert add --task "$1" --kind needs_help --message 'Red or green?' --no-popup >/dev/null
}

# expect COUNT TITLE WHAT: each case changes the count, so that an old line cannot pass for the answer.
expect() {
  local wanted="$2 | crank alerts: $1" deadline=$((SECONDS + 30)) listed
  listed=$(crank-alert list --json | jq length)
  [ "$listed" = "$1" ] || fail "FAILED: $3" "crank lists $listed alerts, and the test expects $1."
  until [ "$(tail -n 1 shown)" = "$wanted" ]; do
    [ $SECONDS -lt $deadline ] || fail "FAILED: $3" "The badge shows '$(tail -n 1 shown)', and not '$wanted'."
    sleep 0.05
  done
  echo "ok: $3"
}

test_counting() {
  local alerts=$HOME/.crank/alerts
  start_counter
  expect 0 ⚐ 'a missing directory has no alerts'
  add_alert a
  add_alert b
  expect 2 '⚑ 2' 'new alerts are counted'
  add_alert b
  add_alert 'c/ü c'
  expect 3 '⚑ 3' 'an alert that is raised again counts once'
  crank-alert dismiss "$(crank-alert list --json | jq -r '.[0].id')" >/dev/null
  expect 2 '⚑ 2' 'a dismissed alert no longer counts'

  touch "$alerts"/{.tmpAb12Cd,.hidden.json,.json,.DS_Store,a.json.tmp,a.json~,a.JSON,json} "$alerts/."$'\xcc\x81.json'
  add_alert d
  expect 3 '⚑ 3' 'temporary, hidden and other files do not count'
  echo '{"cut' >"$alerts/damaged.json"
  touch "$alerts/empty.json" "$alerts/"$'two\nlines é.json'
  mkdir "$alerts/directory.json"
  expect 7 '⚑ 7' 'unreadable alerts count, since crank lists them'

  rm -r "$alerts"
  expect 0 ⚐ 'a removed directory has no alerts'
  add_alert a
  expect 1 '⚑ 1' 'a directory that is made again is followed'
  stop_counter
  [ -z "$(uniq -d shown)" ] || fail "FAILED: the badge was redrawn although its count had not changed."
}

test_directories() {
  export CRANK_HOME="$PWD/other home" CRANK_ALERTS_DIR=''
  add_alert a
  add_alert b
  start_counter
  expect 2 '⚑ 2' 'CRANK_HOME moves the directory, and an empty CRANK_ALERTS_DIR does not'
  stop_counter

  export CRANK_ALERTS_DIR=$PWD/elsewhere
  add_alert a
  add_alert b
  add_alert c
  start_counter
  expect 3 '⚑ 3' 'CRANK_ALERTS_DIR overrides CRANK_HOME'
  stop_counter
}
