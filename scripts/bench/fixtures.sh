# shellcheck shell=bash
# The repositories and tasks that are measured.

# enter_new_repository NAME FILES: with that many committed files of about 1 kB, fifty to a directory.
enter_new_repository() {
  local folder
  rm -rf "${SCRATCH:?}/$1"
  git init -q -b main "$SCRATCH/$1"
  cd "$SCRATCH/$1" || exit
  for ((folder = 0; folder * 50 < $2; folder++)); do mkdir -p src/$folder; done
  awk -v count="$2" 'BEGIN {
    for (n = 0; n < count; n++) {
      file = "src/" int(n / 50) "/" n ".txt"
      for (line = 0; line < 30; line++) print "This is line " line " of file number " n "." >file
      close(file)
    }
  }'
  commit_all
  crank init >/dev/null 2>&1
  echo 'check = "true"' >.crank/config.toml
  commit_all
}

commit_all() {
  git add -A
  git commit -qm 'Set up'
}

# task_rows COUNT: one line a task: number, priority 1 to 3, 1 if it is closed, the number
# that it depends on or 0, title, body. A fifth are closed, and a fifth wait for an open one.
task_rows() {
  awk -v count="$1" 'BEGIN {
    for (n = 0; n < 8; n++) body = body "Say what is wrong, what to do, and how to know it is done. "
    for (n = 1; n <= count; n++)
      printf "%d\t%d\t%d\t%d\tRetry failed uploads in part %d\t%s\n", n, n % 3 + 1, n % 5 == 0, n % 5 == 2 ? n - 1 : 0, n, body
  }'
}

# enter_queue COUNT: a repository with that backlog, whose cache is warm. It is made once.
enter_queue() {
  cd "$SCRATCH/queue-$1" 2>/dev/null && return
  enter_new_repository "queue-$1" 10
  task_rows "$1" | awk -F '\t' '{
    file = ".crank/t" $1 ".md"
    printf "---\ntitle: %s\npriority: %d\nstatus: %s\nsupervision: unsupervised\ncreated: 2026-%02d-%02d\n",
      $5, $2 + 1, $3 ? "closed" : "open", $1 % 12 + 1, $1 % 28 + 1 >file
    if ($4) print "depends_on: [t" $4 "]" >file
    print "---\n" $6 >file
    close(file)
  }'
  # A file that has only just been written is not cached.
  sleep 0.2
  [ "$(crank-pick --list | wc -l)" -eq $(($1 * 3 / 5)) ] || fail "the wrong tasks are ready in $PWD"
  sync
}

# write_trivial_tasks COUNT: each adds one file.
write_trivial_tasks() {
  local n
  for ((n = 1; n <= $1; n++)); do
    printf '%s\n' --- "title: Task $n" 'status: open' 'supervision: unsupervised' "run: echo $n >t$n.txt" --- >.crank/t$n.md
  done
}

# use_agent SCRIPT: makes a shell script the repository's agent.
use_agent() {
  printf '%s\n' '#!/bin/sh' "$1" >"$SCRATCH/agent"
  chmod +x "$SCRATCH/agent"
  printf '%s\n' 'agent = "bench"' '[agents.bench]' "command = [\"$SCRATCH/agent\"]" >>.crank/config.toml
  printf '%s\n' --- 'title: A task' --- 'Do it.' >.crank/a.md
  commit_all
}
