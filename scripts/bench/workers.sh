# shellcheck shell=bash disable=SC2016
# Starting, doing and waiting for tasks.

WORKER='crank worker --mode unsupervised'

# Times `crank start` until the agent writes to a FIFO.
bench_start() {
  local clear
  enter_new_repository start 1000
  use_agent "echo >$SCRATCH/signal; exec cat"
  start_tmux
  open_signal
  # Each run finds what the first one found: no window, worktree, branch or run.
  clear='crank stop --now; while ls .git/crank/workers/*.json; do sleep 0.02; done
    tmux kill-window -a -t bench:0; rm -rf ~/.crank/worktrees ~/bare .git/crank/runs
    git worktree prune; git branch -D crank/a; git branch -D bare; sync'
  # As from a pane of that session.
  TMUX=$(tmux display-message -p -t bench '#{socket_path},#{pid},0') TMUX_PANE=%0 \
    medians 5 --shell bash --warmup 1 --runs 3 --prepare "$clear" \
    "crank start a && $AWAIT_SIGNAL" \
    "git worktree add -q -b bare ~/bare main && tmux new-window -d -c ~/bare $SCRATCH/agent && $AWAIT_SIGNAL"
  row_at_most '`crank start` until the agent runs, 1,000 files' "${TIMES[0]}" \
    '`git worktree add`, `tmux new-window`' "${TIMES[1]}" 1.5
}

# fresh_copy NAME: a command that makes `work` a copy of that repository.
fresh_copy() {
  echo "rm -rf work ~/.crank; cp -R $1 work; git -C work status; sleep 0.1; sync"
}

# all_landed COUNT: a command that fails unless `work` has gained that many files and has no worktree left.
all_landed() {
  echo "[ \$(git -C work ls-files 't*.txt' | wc -l) -eq $1 ] && [ \$(git -C work worktree list | wc -l) -eq 1 ]"
}

# Times one `crank worker --drain` over 20 tasks (5 in the larger repository), including its own start. Each task
# adds a file, and the check is `true`.
bench_task() {
  local files count
  for files in 10:20 1000:5; do
    IFS=: read -r files count <<<"$files"
    enter_new_repository task "$files"
    write_trivial_tasks "$count"
    commit_all
    cd ..
    medians 3 --runs 1 --prepare "$(fresh_copy task)" --cleanup "$(all_landed "$count")" \
      "$WORKER --drain -C work" "cd work && '$SOURCE/scripts/bench/bare-tasks.sh' $count"
    row_at_most "A whole trivial task, $(thousands "$files") files" "$(calculate "${TIMES[0]} / $count")" \
      'a bare git script' "$(calculate "${TIMES[1]} / $count")" 3
  done
}

# time_fleet WORKERS TASKS ROUNDS: sets TIMES to the time for each task.
time_fleet() {
  enter_new_repository fleet 10
  # Untracked, or eight times as many tasks would also make each worktree that much larger.
  echo '.crank/*.md' >>.git/info/exclude
  write_trivial_tasks "$2"
  cd ..
  medians "$3" --runs 1 --prepare "$(fresh_copy fleet)" --cleanup "$(all_landed "$2")" \
    "for n in \$(seq $1); do $WORKER --drain -C work & done; wait"
  TIMES=("$(calculate "${TIMES[0]} / $2")")
}

# The time until all workers have drained, divided by the number of tasks. The two sizes run one after the other,
# and not in turns.
bench_fleet() {
  local few
  time_fleet 4 40 3
  few=${TIMES[0]}
  time_fleet 32 320 1
  row_at_most 'Each task, with 32 workers and 320 tasks' "${TIMES[0]}" '4 workers, 40 tasks' "$few" 1.5
}

# Starts a worker in a window, and waits until it is idle. Sets WORKER_PID.
start_idle_worker() {
  # shellcheck disable=SC2086
  WORKER_PID=$(tmux new-window -d -P -F '#{pane_pid}' -c "$PWD" $WORKER)
  wait_until 'crank events | grep -q idle'
}

# cpu_time PID: of the process and of the children that it has waited for.
cpu_time() {
  if [ -e "/proc/$1/schedstat" ]; then
    awk 'FILENAME ~ /schedstat/ { ms += $1 / 1e6; next } { ms += ($16 + $17) * 10 } END { print ms }' \
      "/proc/$1"/task/*/schedstat "/proc/$1/stat"
  else
    ps -S -o time= -p "$1" | awk -F: '{ print ($(NF - 1) * 60 + $NF) * 1000 }'
  fi
}

# CPU time over 50 s, then the resident set. Most of that is the binary's pages, which all workers share.
bench_idle() {
  # Longer than `poll`, so that it holds one of the worker's looks at the queue.
  local seconds=50 before
  enter_queue 1000
  rm -rf ../idle
  cp -R . ../idle
  cd ../idle || exit
  grep -l unsupervised .crank/*.md | xargs sed -i.old 's/unsupervised/supervised/'
  rm .crank/*.old
  start_tmux
  start_idle_worker
  sleep 1
  before=$(cpu_time "$WORKER_PID")
  sleep $seconds
  row_under 'An idle worker, 1,000 tasks: share of a core' \
    "$(calculate "($(cpu_time "$WORKER_PID") - $before) / $seconds / 10")" 0.1 '%'
  row_under '…resident memory' "$(calculate "$(ps -o rss= -p "$WORKER_PID") * 1024 / 1e6")" 10 ' MB'
}
