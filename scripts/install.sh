#!/usr/bin/env bash
# Builds crank, and puts its five binaries into PREFIX/bin and its man pages into PREFIX/share/man.
set -euo pipefail

USAGE='usage: scripts/install.sh [--prefix DIR]    (default: ~/.local)'
prefix=$HOME/.local
advise=true

wrong_usage() {
  printf '%s\n' "$1" "$USAGE" >&2
  exit 2
}

while [ $# -gt 0 ]; do
  case $1 in
    --prefix=*) prefix=${1#*=} ;;
    --prefix)
      prefix=${2:-}
      [ $# = 1 ] || shift
      ;;
    # For the plugin, whose build is not meant to be on PATH.
    --no-advice) advise=false ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) wrong_usage "unknown argument: $1" ;;
  esac
  shift
done
[ -n "$prefix" ] || wrong_usage '--prefix needs a folder'
# No shell expands the tilde in --prefix=~/x.
prefix=${prefix/#\~/$HOME}
case $prefix in /*) bin=${prefix%/}/bin ;; *) bin=$PWD/${prefix%/}/bin ;; esac

cd "$(dirname "$0")/.."
. scripts/needs.sh

{ mkdir -p "$bin" && staging=$(mktemp -d "$bin/.crank-staging.XXXXXX"); } ||
  fail "cannot write to $bin" "Choose another folder with --prefix."
trap 'rm -rf "$staging"' EXIT
need_rust

# With the folder on PATH, cargo does not advise adding it.
PATH=$PATH:$staging/bin cargo install --locked --no-track --path . --root "$staging"
# A copy over a running binary fails. After a rename, a running worker keeps the old one.
mv -f "$staging"/bin/crank* "$bin"

if $advise; then
  "$bin/crank" completions --man "${bin%/bin}/share/man/man1"
  echo "crank is installed in $bin" >&2
  case :$PATH: in *:"$bin":*) ;; *) echo "That folder is not on your PATH: add it in your shell's profile." >&2 ;; esac
fi
