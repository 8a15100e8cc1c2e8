#!/usr/bin/env bash
# Replays a repository's last 200 commits through the findings, and prints each hold. See docs/findings.md.
set -euo pipefail

USAGE="usage: scripts/replay-findings.sh REPO [CHECK]
REPO is the top of a repository on disk, which is only read. CHECK is its check command, which is never run."

case ${1:-} in -h | --help) echo "$USAGE" && exit ;; esac
if [ $# -lt 1 ] || [ $# -gt 2 ] || [ ! -d "$1" ]; then
  echo "$USAGE" >&2
  exit 2
fi
REPLAY_REPO=$(CDPATH='' cd -- "$1" && pwd)
export REPLAY_REPO REPLAY_CHECK=${2:-}

cd "$(dirname "$0")/.."
. scripts/needs.sh
need_rust
need git
cargo test --quiet --locked --all-features --test integration findings::replay -- --ignored --nocapture
