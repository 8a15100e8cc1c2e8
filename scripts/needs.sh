# shellcheck shell=bash
# Sourced by the other scripts: finds what they need, installs it where that is possible, else says how.

OLDEST_RUST=1.91

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# as_root COMMAND...: asks for a password only where someone can type one.
as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif [ -t 0 ]; then
    sudo "$@"
  else
    sudo -n "$@"
  fi
}

install_package() {
  echo "Installing $1." >&2
  if command -v brew >/dev/null; then
    brew install "$1"
  elif command -v apt-get >/dev/null; then
    as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1"
  elif command -v dnf >/dev/null; then
    as_root dnf install -y "$1"
  elif command -v pacman >/dev/null; then
    as_root pacman -S --needed --noconfirm "$1"
  else
    return 1
  fi >&2
}

# need PROGRAM [PACKAGE]
need() {
  command -v "$1" >/dev/null && return
  install_package "${2:-$1}" && command -v "$1" >/dev/null && return
  fail "$1 is missing, and could not be installed." "Install the package ${2:-$1}, then run this again."
}

has_recent_rust() {
  local version
  version=$(rustc --version 2>/dev/null | cut -d' ' -f2) && [ -n "$version" ] || return 1
  [ "$(printf '%s\n' "$OLDEST_RUST" "$version" | sort -t. -k1,1n -k2,2n | head -n 1)" = "$OLDEST_RUST" ]
}

need_rust() {
  command -v cargo >/dev/null || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
  if ! has_recent_rust && command -v rustup >/dev/null; then
    rustup toolchain install stable >&2 && export RUSTUP_TOOLCHAIN=stable
  fi
  has_recent_rust ||
    fail "Building crank needs Rust $OLDEST_RUST or later." "Install it from https://rustup.rs, then try again."
  # The linker, and the C allocator that the picker brings.
  need cc gcc
}

# need_cargo_tool SUBCOMMAND COMPONENT
need_cargo_tool() {
  cargo "$1" --version >/dev/null 2>&1 || rustup component add "$2" >&2 ||
    fail "cargo $1 is missing." "Install $2 for your Rust toolchain, then run this again."
}

# advise_on_path DIR: prints nothing if DIR is on PATH.
advise_on_path() {
  case :$PATH: in *:"$1":* | *:"$1"/:*) return ;; esac
  echo "$1 is not on your PATH."
  echo "Run this line in your shell, and add it to the shell's startup file:"
  case ${SHELL:-} in
    */fish) printf '\n  fish_add_path %q\n' "$1" ;;
    *) printf '\n  export PATH=%q:"%s"\n' "$1" "\$PATH" ;;
  esac
}
