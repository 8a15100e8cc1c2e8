#!/usr/bin/env bash
# Puts crank's five binaries into PREFIX/bin and its man pages into PREFIX/share/man.
# It downloads the release archive of this very source, and builds if there is none.
set -euo pipefail

USAGE='usage: scripts/install.sh [--prefix DIR] [--release-url URL | --from-source]
--prefix DIR       installs into DIR/bin (default: ~/.local)
--release-url URL  downloads from this directory of archives (default: the tmux option
                   @crank-release-url, or else the releases of the origin of this clone)
--from-source      builds, and downloads no archive'
prefix=$HOME/.local
advise=true

wrong_usage() {
  printf '%s\n' "$1" "$USAGE" >&2
  exit 2
}

unset release_url
while [ $# -gt 0 ]; do
  case $1 in
    --prefix=*) prefix=${1#*=} ;;
    --prefix)
      prefix=${2:-}
      [ $# = 1 ] || shift
      ;;
    --release-url=*) release_url=${1#*=} ;;
    --release-url)
      release_url=${2:-}
      [ $# = 1 ] || shift
      ;;
    --from-source) release_url=off ;;
    # For the plugin, whose own directory is not meant to be on PATH.
    --no-advice) advise=false ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) wrong_usage "unknown argument: $1" ;;
  esac
  shift
done
[ -n "$prefix" ] || wrong_usage '--prefix needs a directory'
[ -n "${release_url-default}" ] || wrong_usage '--release-url needs a URL'
release_url=${release_url-$(tmux -u show-options -gqv @crank-release-url 2>/dev/null || true)}
# No shell expands the tilde in --prefix=~/x.
prefix=${prefix/#\~/$HOME}
case $prefix in /*) bin=${prefix%/}/bin ;; *) bin=$PWD/${prefix%/}/bin ;; esac

cd "$(dirname "$0")/.."
. scripts/needs.sh
. scripts/archive.sh
. scripts/fetch.sh

# Staging beside the binaries makes each move a rename.
{ mkdir -p "$bin" && staging=$(mktemp -d "$bin/.crank-staging.XXXXXX"); } ||
  fail "crank cannot write to $bin." "Choose another directory with --prefix."
trap 'rm -rf "$staging"' EXIT

if [ "$release_url" = off ] || ! fetch_binaries "$release_url" "$staging"; then
  need_rust
  echo "Building crank from source. This takes a few minutes." >&2
  # With the directory on PATH, cargo does not advise adding it.
  PATH=$PATH:$staging/bin cargo install --locked --no-track --path . --root "$staging"
fi
# A copy over a running binary fails. After a rename, a running worker keeps the old one.
mv -f "$staging"/bin/crank* "$bin"

if $advise; then
  "$bin/crank" completions --man "${bin%/bin}/share/man/man1"
  echo "crank is installed in $bin." >&2
  advise_on_path "$bin" >&2
fi
