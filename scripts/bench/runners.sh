# shellcheck shell=bash disable=SC2016
# Tasks on a runner, through a real sshd that listens on the loopback of namespaces of its own.

# Starts the sshd in a tmux window, so that it ends with the section. Writes the runner `box` to $SCRATCH/runner.toml.
start_runner() {
  local key pid own='' enter=''
  [ "$(id -u)" = 0 ] || own='--user --map-current-user --keep-caps' enter='"--user", "--preserve-credentials",'
  rm -rf "$SCRATCH/far"
  mkdir "$SCRATCH/far"
  for key in host user; do ssh-keygen -qt ed25519 -N '' -f "$SCRATCH/far/$key"; done
  echo "127.0.0.1 $(cat "$SCRATCH/far/host.pub")" >"$SCRATCH/far/known"
  start_tmux
  # shellcheck disable=SC2086
  pid=$(tmux new-window -d -P -F '#{pane_pid}' -c "$SCRATCH/far" \
    unshare $own --net --mount --pid --fork --mount-proc --kill-child sh -c '
      ip link set lo up; mount -t tmpfs none /run; mkdir /run/sshd
      "$(command -v sshd)" -D -E "$PWD/log" -f /dev/null -h "$PWD/host" -o ListenAddress=127.0.0.1 -o MaxStartups=100 \
        -o "SetEnv HOME=$PWD" -o "AuthorizedKeysFile $PWD/user.pub" -o StrictModes=no -o PermitUserRC=no -o PidFile=none & wait')
  wait_until 'grep -qs listening "$SCRATCH/far/log"'
  cat >"$SCRATCH/runner.toml" <<END
[runners.box]
command = ["nsenter", "-t", "$pid", $enter "--net", "ssh", "-F", "/dev/null", "-i", "$SCRATCH/far/user",
  "-o", "UserKnownHostsFile $SCRATCH/far/known", "127.0.0.1", "env", "HOME=$SCRATCH/far", "PATH=$SCRATCH/bin:/usr/bin:/bin", "sh"]
END
  USE_RUNNER="mkdir -p ~/.crank; cp $SCRATCH/runner.toml ~/.crank/config.toml"
}

can_run_sshd() {
  [ "$(uname)" = Linux ] || { echo "The runner's rows need Linux." >&2 && return 1; }
  PATH=$PATH:/usr/sbin
  need sshd openssh-server
  need ssh openssh-client
  need ip iproute2
}

# Times ten tasks, each with its own connection. No network is in the figure.
bench_ssh() {
  local count=10 more
  can_run_sshd || return 0
  start_runner
  enter_new_repository ssh 1000
  write_trivial_tasks $count
  commit_all
  cd ..
  medians 3 --runs 1 --prepare "$(fresh_copy ssh); $USE_RUNNER" --cleanup "$(all_landed $count)" \
    "$WORKER --drain -C work --runner box" "$WORKER --drain -C work"
  more=$(calculate "(${TIMES[0]} - ${TIMES[1]}) / $count")
  row 'A whole trivial task over ssh, 1,000 files' "$(figure "$(calculate "${TIMES[0]} / $count")") ms" 'a local one' \
    "$(figure "$(calculate "${TIMES[1]} / $count")") ms" "$(figure "$more") ms more" 'at most 1 s more' "$more <= 1000"
}

# sum_over FUNCTION PID...
sum_over() {
  local pid measure=$1
  shift
  for pid; do "$measure" "$pid"; done | awk '{ sum += $1 } END { print sum }'
}

# A page that processes share is divided among them.
proportional_bytes() { awk '$1 == "Pss:" { print $2 * 1024 }' "/proc/$1/smaps_rollup"; }

# Each agent prints a line and edits a file every second, for the 60 s that are measured. More output or a larger
# repository costs more.
bench_runners() {
  local workers=32 seconds=60 n pids before
  can_run_sshd || return 0
  start_runner
  enter_new_repository runners 1000
  use_agent "touch $SCRATCH/far/began-\$CRANK_TASK_ID; while :; do date | tee -a work; sleep 1; done"
  for ((n = 1; n <= workers; n++)); do crank add "Task $n" --supervision unsupervised >/dev/null; done
  eval "$USE_RUNNER"
  crank tmux --mode unsupervised --runner box -c $workers --detach >/dev/null 2>&1
  wait_until "[ \$(find '$SCRATCH/far' -maxdepth 1 -name 'began-*' | wc -l) -eq $workers ]"
  sleep 15
  pids=$(jq -r .process.pid .git/crank/workers/*.json && jq -r .child.pid .git/crank/runs/work/active/*/run.json &&
    tmux display-message -p '#{pid}')
  # shellcheck disable=SC2086
  {
    before=$(sum_over cpu_time $pids)
    sleep $seconds
    row_under "Each of $workers workers on a runner, with its ssh and tmux: share of a core" \
      "$(calculate "($(sum_over cpu_time $pids) - $before) / $seconds / 10 / $workers")" 1 '%'
    row_under '…memory' "$(calculate "$(sum_over proportional_bytes $pids) / 1e6 / $workers")" 15 ' MB'
  }
  ! crank events | grep -E 'requeued|restarted' || fail "a run was interrupted"
  crank stop --now >/dev/null 2>&1
  wait_until '! ls .git/crank/workers/*.json >/dev/null 2>&1'
  rm ~/.crank/config.toml
}
