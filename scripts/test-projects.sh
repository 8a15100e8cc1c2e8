#!/usr/bin/env bash
# Runs `crank init` and three tasks in small projects that are made with the real tools.
# It needs the package registries, so it is not part of scripts/test.sh. It installs fixed versions of the package
# managers into ~/.cache/crank/project-tools/, and Node.js, Python and Go from the system's packages if they are
# missing. Each project gets a throwaway HOME with a copy of your registry settings, and a failed one is left in
# /tmp. To add one, see tests/projects/scenario.sh.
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
