#!/usr/bin/env bash
# The scripted agent of scenario.sh.
# Usage: agent.sh PROJECT SCRATCH
set -euo pipefail
PARTS=$(dirname "$0")
# shellcheck source=tests/projects/world.sh
. "$PARTS/world.sh"
# shellcheck source=/dev/null
. "$PARTS/kinds/$1.sh"

pwd -P >"$2/$CRANK_TASK_ID.path"
case $CRANK_TASK_ID in
  double)
    add_function double 2
    crank 'done' --message 'feat: add double'
    ;;
  triple)
    add_function triple 3
    commit_all 'feat: add triple'
    crank 'done'
    ;;
  broken)
    break_total
    crank 'done' --message 'perf: speed up the total'
    ;;
esac
