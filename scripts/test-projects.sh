#!/usr/bin/env bash
# Runs `crank init` and three tasks in small projects that are made with the real tools. See docs/init.md.
set -euo pipefail

SOURCE=$(cd "$(dirname "$0")/.." && pwd)
PROJECTS="$(cd "$SOURCE/tests/projects/kinds" && basename -s .sh -- *.sh | xargs) agents"
USAGE="usage: scripts/test-projects.sh [--bin-dir DIR] [PROJECT...]
projects: $PROJECTS (default: all)
agents is a uv project under the real Claude Code and Codex; it always builds the binaries
--bin-dir DIR tests the binaries in DIR instead of building them"

# shellcheck source=scripts/options.sh
. "$(dirname "$0")/options.sh"
read_options "$USAGE" "$PROJECTS" "$@"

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
for project in $chosen; do
  if [ "$project" = agents ]; then
    scripts/test-agents.sh claude codex uv_tests_run_in_the_sandbox || failed+=" $project"
  else
    tests/projects/scenario.sh "$project" "$bin" || failed+=" $project"
  fi
done
[ -z "$failed" ] || fail "failed:$failed"
