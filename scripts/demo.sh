#!/usr/bin/env bash
# Builds crank and runs `crank demo`. Usage: scripts/demo.sh [--agent NAME] [--keep]
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh

need_rust
need git
need tmux

exec cargo run --locked --bin crank -- demo "$@"
