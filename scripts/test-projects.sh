#!/usr/bin/env bash
# Runs `crank init` and three tasks in small projects that are made with the real tools. See docs/init.md.
set -euo pipefail

SOURCE=$(cd "$(dirname "$0")/.." && pwd)
PROJECTS="$(cd "$SOURCE/tests/projects/kinds" && basename -s .sh -- *.sh | xargs) agents"
USAGE="usage: scripts/test-projects.sh [--bin-dir DIR] [PROJECT...]
projects: $PROJECTS (default: all)
agents is a uv project under the real Claude Code and Codex; it always builds the binaries
--bin-dir DIR tests the binaries in DIR instead of building them"

bin=
chosen=
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) echo "$USAGE" && exit ;;
    --bin-dir)
      [ -x "${2:-}/crank" ] || { echo "--bin-dir needs the directory that holds crank's binaries" >&2 && exit 2; }
      bin=$(cd "$2" && pwd)
      shift
      ;;
    *)
      [[ " $PROJECTS " == *" $1 "* ]] || { printf '%s\n' "unknown argument: $1" "$USAGE" >&2 && exit 2; }
      chosen+=" $1"
      ;;
  esac
  shift
done

cd "$SOURCE"
. scripts/needs.sh
need git
need tmux
need jq
if [ -z "$bin" ]; then
  need_rust
  cargo build --locked --bins --target-dir target
  bin=$SOURCE/target/debug
fi

failed=
for project in ${chosen:-$PROJECTS}; do
  if [ "$project" = agents ]; then
    scripts/test-agents.sh claude codex uv_tests_run_in_the_sandbox || failed+=" $project"
  else
    tests/projects/scenario.sh "$project" "$bin" || failed+=" $project"
  fi
done
[ -z "$failed" ] || fail "failed:$failed"
