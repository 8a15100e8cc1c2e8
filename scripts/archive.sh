# shellcheck shell=bash disable=SC2034
# Sourced at the top of the checkout, after needs.sh: what a release archive is called and what it holds.
#
# NAME.tar.gz holds the directory NAME, with the five binaries, LICENSE and `source-id`.
# NAME.tar.gz.sha256 covers all of it, so an archive cannot pass for the build of another source by accident.

BINARIES=(crank crank-pick crank-claim crank-alert crank-alerts-popup)
# A commit that changes none of these, such as one to the manual, keeps its archive.
BUILD_INPUTS=(Cargo.toml Cargo.lock build.rs bin demo src)

if command -v sha256sum >/dev/null; then SHA256=(sha256sum); else SHA256=(shasum -a 256); fi

# Prints the hash of standard input.
sha256() {
  "${SHA256[@]}" | cut -d' ' -f1
}

# Prints a hash of the build's inputs as they are on disk, committed or not. Finder's own files do not count.
source_id() {
  local input
  for input in "${BUILD_INPUTS[@]}"; do
    [ ! -e "$input" ] || find -L "$input" -type f ! -name .DS_Store -print0
  done | LC_ALL=C sort -z | xargs -0 "${SHA256[@]}" | sha256
}

crank_version() {
  sed -n '/^version = /{s/^[^"]*"\([^"]*\)".*/\1/p;q;}' Cargo.toml
}

release_tag() {
  echo "v$(crank_version)"
}

# Prints Rust's name for this platform without asking Rust, which may be missing. Fails if there are no archives for it.
host_target() {
  local machine
  case $(uname -m) in
    x86_64 | amd64) machine=x86_64 ;;
    aarch64 | arm64) machine=aarch64 ;;
    *) return 1 ;;
  esac
  case $(uname -s) in
    Linux) echo "$machine-unknown-linux-gnu" ;;
    Darwin) echo "$machine-apple-darwin" ;;
    *) return 1 ;;
  esac
}

# archive_name TARGET
archive_name() {
  echo "crank-$(crank_version)-$1"
}
