#!/usr/bin/env bash
# Builds a static `crank` for a runner's image, which needs no C library there.
# Usage: build-static.sh DIR
set -euo pipefail
# shellcheck source=scripts/needs.sh
. "$(dirname "$0")/needs.sh"

[ $# = 1 ] || fail "usage: scripts/build-static.sh DIR"
[ "$(uname)" = Linux ] || fail "This builds for the machine that it runs on." "Run it on Linux, for example while you build the image."
mkdir -p "$1"
dir=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
. scripts/archive.sh
. scripts/dist.sh

build_dist --bin crank
install -m 755 "$built/crank" "$dir/crank"
