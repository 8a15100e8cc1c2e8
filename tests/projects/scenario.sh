#!/usr/bin/env bash
# Takes one project from `crank init` through three tasks: two land, and a broken one does not.
# Usage: scenario.sh PROJECT BIN-DIR
#
# kinds/PROJECT.sh gives:
#   SETUP_WORDS      a part of the setup that `crank init` should propose
#   need_tools       puts the project's tools on PATH
#   make_project     writes the project and installs it, as its developer would
#   run_tests        runs its tests, as its developer would
#   add_function     adds a function NAME that multiplies by FACTOR, and a test; its line ends in a space
#   break_total      makes the function `total` wrong, so that its test prints "wrong total"
#   assert_hooks_ran only if it has hooks
set -euo pipefail
project=$1
bin=$2
cd "$(dirname "$0")/../.."
PARTS=$PWD/tests/projects
. scripts/needs.sh
. tests/projects/tools.sh
. tests/projects/world.sh
# shellcheck source=/dev/null
. "$PARTS/kinds/$project.sh"

# Both are shared by all worktrees, so a task that changed them would change the user's own commits.
shared_git_files() {
  git config --local --list
  git hash-object .git/hooks/*
}

phase_of() {
  crank task show "$1" --json | jq -r .phase
}

# run_task ID TITLE: files a task and has a worker in tmux do it. The worker's debug log is $SCRATCH/ID.log.
run_task() {
  printf '%s\n' --- "title: $2" 'status: open' 'supervision: unsupervised' --- >".crank/$1.md"
  git add .crank
  git commit -qm "chore: file the task $1"
  run_in_tmux "CRANK_LOG=debug crank worker --mode unsupervised --drain >$SCRATCH/$1.log 2>&1"
}

# ran_setup LOG
ran_setup() {
  grep -F "$SETUP_WORDS" "$SCRATCH/$1.log" | grep -q /bin/sh
}

configure() {
  crank init
  # The agent is the user's setting, so the project's config stays just as it was proposed.
  write "$HOME/.crank/config.toml" <<END
agent = "scripted"
[agents.scripted]
command = ["$PARTS/agent.sh", "$project", "$SCRATCH"]
[limits]
max_iterations = 1
END
  git add .crank
  git commit -qm 'chore: set up crank'
  CRANK_LOG=debug crank doctor --try 2>"$SCRATCH/doctor.log" || fail "crank doctor --try failed"
  ran_setup doctor || fail "crank doctor --try did not run a setup with: $SETUP_WORDS"
}

land_two_tasks() {
  local before
  before=$(git rev-parse HEAD)
  run_task double 'Add a function that doubles'
  assert_equal 'the phase of the first task' "$(phase_of double)" closed
  assert_equal 'the subject from done --message' "$(git log -1 --format=%s)" 'feat: add double'
  run_task triple 'Add a function that triples'
  assert_equal 'the phase of the second task' "$(phase_of triple)" closed
  assert_equal "the second task's worktree" "$(cat "$SCRATCH/triple.path")" "$(cat "$SCRATCH/double.path")"
  if ran_setup triple; then fail 'setup ran again for the second task'; fi
  # Each task has a source file, a test file and a task file. Nothing that setup made may come with them.
  assert_equal 'the files that are not about a task' "$(git diff --name-only "$before" | grep -vE 'double|triple')" ''
  assert_equal 'the number of files that changed' "$(git diff --name-only "$before" | grep -c .)" 6
  if declare -F assert_hooks_ran >/dev/null; then assert_hooks_ran; fi
}

refuse_broken_task() {
  run_task broken 'Speed up the total'
  assert_equal 'the last commit' "$(git log -1 --format=%s)" 'chore: file the task broken'
  assert_equal 'the phase of the broken task' "$(phase_of broken)" failed
  crank logs broken >"$SCRATCH/check.log"
  grep -q 'wrong total' "$SCRATCH/check.log" || fail 'the broken task failed, but not by its test'
}

use_checkout_without_worktrees() {
  assert_equal 'the status of the checkout' "$(git status --porcelain)" ''
  assert_equal 'the shared git config and hooks' "$(shared_git_files)" "$shared_before"
  # An install or a hook that points into a worktree breaks now.
  rm -rf "$HOME/.crank/worktrees"
  run_tests
  add_function quadruple 4
  commit_all 'feat: add quadruple'
}

need_tools
enter_world "$project" "$bin"
make_project
commit_all 'feat: add total'
run_tests
shared_before=$(shared_git_files)
configure
land_two_tasks
refuse_broken_task
use_checkout_without_worktrees
