# shellcheck shell=bash disable=SC2016
# Tasks in a worktree that an earlier task has left warm.

# A command that files a copy of $SCRATCH/task.md under a new id.
FILE_TASK='cp ../task.md .crank/t$$.md'

# clone_source NAME: the last commit of crank's own source.
clone_source() {
  git clone -q -c advice.detachedHead=false "$SOURCE" "$SCRATCH/$1"
  git -C "$SCRATCH/$1" checkout -q -B main
  git -C "$SCRATCH/$1" remote remove origin
  # Otherwise cargo looks for a workspace in the directories above, and fails on a stray manifest there.
  printf '\n[workspace]\n' >>"$SCRATCH/$1/Cargo.toml"
}

# require_warm_landings COUNT: every task must have landed, and all from one worktree.
require_warm_landings() {
  [ "$(crank task list --all --json | jq 'map(select(.phase == "closed")) | length')" -eq "$1" ] ||
    fail "$(crank digest)" "Not all $1 tasks have landed."
  [ "$(sort -u "$SCRATCH/worktrees" | wc -l)" -eq 1 ] || fail 'The tasks did not share one worktree.'
  rm "$SCRATCH/worktrees"
}

# Times one `crank worker --drain` for a `run:` task that adds a constant, with `keep = ["target"]`, beside the same
# edit and `cargo check --locked` in a warm checkout.
bench_warmtask() {
  local rounds=5 check='cargo check --locked' edit='echo "pub const EDIT_$$: u32 = 0;" >>src/lib.rs'
  local task="$WORKER --drain" by_hand="cd ../warm-checkout && $edit && $check"
  clone_source warm-checkout
  clone_source warm-tasks
  cd warm-tasks || exit
  mkdir -p .crank
  printf '%s\n' 'base = "main"' "check = \"$check\"" 'keep = ["target"]' >.crank/config.toml
  commit_all
  printf '%s\n' --- 'title: Add a constant' 'supervision: unsupervised' \
    "run: '$edit; pwd >>$SCRATCH/worktrees'" --- >../task.md
  # The first round builds every dependency on both sides, and is not counted.
  medians 1 --runs 1 --prepare "$FILE_TASK" --prepare true "$task" "$by_hand"
  medians $rounds --runs 1 --prepare "$FILE_TASK; sync" --prepare sync "$task" "$by_hand"
  require_warm_landings $((rounds + 1))
  row "A whole task on crank's source, from the second on" "$(figure "${TIMES[0]}") ms" \
    "the same edit and \`$check\` in a warm checkout" "$(figure "${TIMES[1]}") ms" \
    "$(figure "$(calculate "${TIMES[0]} / ${TIMES[1]}")")×" 'at most 1.5× and 1 s' \
    "${TIMES[0]} <= 1.5 * ${TIMES[1]} + 1000"
}

# Times a new worker until its agent, a shell script, writes to a FIFO.
bench_warmstart() {
  local runs=5 await_worker='while ls .git/crank/workers/*.json >/dev/null 2>&1; do sleep 0.05; done'
  enter_new_repository warm-start 20000
  echo 'keep = ["target"]' >>.crank/config.toml
  use_agent "echo >$SCRATCH/signal; pwd >>$SCRATCH/worktrees; echo work >\$CRANK_TASK_ID.txt; crank done"
  printf '%s\n' --- 'title: Add a file' 'supervision: unsupervised' --- >../task.md
  open_signal
  # The first task makes the worktree, and is not counted.
  bash -c "$FILE_TASK; $WORKER --drain && $AWAIT_SIGNAL" >/dev/null 2>&1 || fail 'The first task has failed.'
  # Each task lands while the next run is being prepared.
  medians 1 --shell bash --runs $runs --prepare "$await_worker; $FILE_TASK; sync" --cleanup "$await_worker" \
    "$WORKER --drain & $AWAIT_SIGNAL"
  require_warm_landings $((runs + 1))
  row_under 'A new worker until its agent runs, in a warm worktree of 20,000 files' "${TIMES[0]}" 1000 ' ms'
}
