# shellcheck shell=bash disable=SC2016
# Many workers and one merge queue. Agents and checks sleep, so that this measures crank and not the cores.

TASKS=32 AGENT_SECONDS=6 CHECK_SECONDS=3
OWN_FILE='echo done >"$CRANK_TASK_ID.txt"'

# drain_queue WORKERS AGENT CHECK [CONFIG]: has that many workers do all tasks. Sets TOOK, in seconds, and CHECKS,
# for each task. Each start of an agent leaves its task and role in $SCRATCH/starts.
# Each row is one run, from starting the workers until all have drained, and fails unless every task has landed
# once. The ideal is rounds × (agent + check), where a round is one task for each worker.
drain_queue() {
  local n
  enter_new_repository throughput 10
  printf '%s\n' "echo >>$SCRATCH/checks; sleep $CHECK_SECONDS" "$3" >"$SCRATCH/check"
  echo "check = \"sh $SCRATCH/check\"" >.crank/config.toml
  echo 'Changes' >CHANGELOG
  use_agent "echo \"\$CRANK_TASK_ID \$CRANK_ROLE\" >>$SCRATCH/starts; $2; crank done"
  echo "${4:-}" >>.crank/config.toml
  rm .crank/a.md
  for ((n = 1; n <= TASKS; n++)); do
    printf '%s\n' --- "title: Task $n" 'supervision: unsupervised' --- >.crank/t$n.md
  done
  commit_all
  rm -f "$SCRATCH/starts" "$SCRATCH/checks"
  medians 1 --runs 1 "for n in \$(seq $1); do $WORKER --drain & done; wait"
  [ "$(git log --format='%(trailers:key=Crank-Task)' | grep -c .)" -eq $TASKS ] ||
    fail "$(crank digest)" 'Not every task has landed exactly once.'
  TOOK=$(calculate "${TIMES[0]} / 1000")
  CHECKS=$(calculate "$(wc -l <"$SCRATCH/checks") / $TASKS")
}

starts() { grep -cE "$1" "$SCRATCH/starts" || true; }

# row_of_ideal WORK WORKERS FACTOR
row_of_ideal() {
  local ideal=$((TASKS * (AGENT_SECONDS + CHECK_SECONDS) / $2))
  row "$1" "$(figure "$TOOK") s" 'the ideal' "$ideal s" "$(figure "$(calculate "$TOOK / $ideal")")×" \
    "at most $3×" "$TOOK <= $3 * $ideal"
}

# row_of_count WORK COUNT LIMIT
row_of_count() {
  row "$1" "$2" '' '' '' "at most $3" "$2 <= $3"
}

bench_throughput() {
  local workers
  for workers in 16 8 4; do
    drain_queue $workers "sleep $AGENT_SECONDS; $OWN_FILE" true
    row_of_ideal "$TASKS tasks, $workers workers" $workers 1.4
    row_of_count '…checks a task' "$(figure "$CHECKS")" 1.2
  done
}

bench_failures() {
  local broken='t(3|11|19|27)'
  drain_queue 8 "sleep $AGENT_SECONDS; $OWN_FILE
    ! echo \"\$CRANK_TASK_ID \$CRANK_ATTEMPT\" | grep -qxE '$broken 1' || echo broken >\"\$CRANK_TASK_ID.txt\"" \
    '! grep -qs broken ./*.txt'
  row_of_ideal '8 workers, 4 tasks fail their first check' 8 2
  row_of_count '…other tasks that restart their agent' $(($(starts .) - $(starts "^$broken ") - (TASKS - 4))) 0
}

bench_flakes() {
  drain_queue 8 "sleep $AGENT_SECONDS; $OWN_FILE" '[ $(($(od -An -N2 -tu2 /dev/urandom) % 5)) -ne 0 ]'
  row_of_count '8 workers, the check fails at random one time in five: needless agent starts' $(($(starts .) - TASKS)) 3
}

bench_conflicts() {
  local alone=$((TASKS * (AGENT_SECONDS + CHECK_SECONDS)))
  drain_queue 8 "sleep $AGENT_SECONDS
    if [ \"\$CRANK_ROLE\" = repair ]; then sed -i.old '/^[<=>]/d' CHANGELOG; rm CHANGELOG.old
    else echo \"\$CRANK_TASK_ID\" >>CHANGELOG; fi" true
  [ "$(sort -u CHANGELOG | wc -l)" -eq $((TASKS + 1)) ] || fail 'The shared file has lost a line.'
  row '8 workers, all append to one file' "$(figure "$TOOK") s" 'the ideal for one worker' "$alone s" \
    "$(figure "$(calculate "$TOOK / $alone")")×" 'under 1×' "$TOOK < $alone"
  row_of_count '…most repairs of one task' "$(grep repair "$SCRATCH/starts" | sort | uniq -c | sort -rn | awk '{ print $1; exit }')" 1
}

bench_batch() {
  drain_queue 8 "$OWN_FILE" true "$(printf '%s\n' '[limits]' 'check_slots = 1' '[land]' 'batch = 8')"
  row_of_count '8 workers, `check_slots = 1`, `batch = 8`, instant agents: checks a task' "$(figure "$CHECKS")" 0.35
}
