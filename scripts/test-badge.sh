#!/usr/bin/env bash
# Compiles the menu bar badge with a real Swift compiler, and tests its counting against crank's own.
# On Debian without Swift, the first run downloads the compiler: see scripts/swift-on-debian.sh.
set -euo pipefail

USAGE="usage: scripts/test-badge.sh [--bin-dir DIR]
--bin-dir DIR uses the crank-alert in DIR instead of building one"

# shellcheck source=scripts/options.sh
. "$(dirname "$0")/options.sh"
read_options "$USAGE" '' "$@"
cd "$(dirname "$0")/.."
. scripts/needs.sh
. scripts/swift-on-debian.sh
. tests/badge/counting.sh

need jq
if [ -z "$bin" ]; then
  need_rust
  cargo build --locked --bin crank-alert --target-dir target
  bin=$PWD/target/debug
fi
if command -v swiftc >/dev/null; then
  with_swift() { "$@"; }
else
  need_debian_swift
  with_swift() { in_swift_root "$PWD" "$@"; }
fi
[ "$(uname)" != Darwin ] || scripts/build-badge.sh

scratch=$(mktemp -d /tmp/crank-badge.XXXXXX)
cp -R swift/Sources/CrankBadge tests/badge "$scratch"
cd "$scratch"
trap 'stop_counter; cd /; rm -rf "$scratch"' EXIT

with_swift swiftc --version
if [ "$(uname)" != Darwin ]; then
  with_swift swiftc -emit-module -module-name AppKit badge/AppKit.swift
  with_swift swiftc -warnings-as-errors -typecheck -I . CrankBadge/*.swift
  echo "ok: the badge type-checks, with declarations in place of AppKit"
fi
with_swift swiftc -warnings-as-errors -O -o counter CrankBadge/AlertCounter.swift badge/main.swift

unset TMUX TMUX_PANE "${!CRANK_@}"
export HOME=$scratch/home TMUX_TMPDIR=$scratch PATH=$bin:$PATH
test_counting
test_directories
