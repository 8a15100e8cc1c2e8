# shellcheck shell=bash disable=SC2016
# Picking the most urgent ready task and claiming it, in Taskwarrior and Backlog.md.

BACKLOG_VERSION=1.52.0

need_rivals() {
  local tools=${XDG_CACHE_HOME:-$HOME/.cache}/crank/backlog-$BACKLOG_VERSION
  if command -v apt-get >/dev/null; then need task taskwarrior; else need task; fi
  task --version | grep -q '^[0-9]' || fail "The program \`task\` on your PATH is not Taskwarrior."
  need npm
  [ -x "$tools/node_modules/.bin/backlog" ] ||
    npm install --silent --no-audit --no-fund --prefix "$tools" "backlog.md@$BACKLOG_VERSION" >&2 ||
    fail 'Backlog.md could not be installed.' 'Name the other sections to run without it.'
  PATH=$tools/node_modules/.bin:$PATH
}

# time_taskwarrior COUNT RUNS
time_taskwarrior() {
  rm -rf "$HOME/.task"
  mkdir "$HOME/.task"
  printf '%s\n' "data.location=$HOME/.task" verbose=nothing confirmation=off hooks=off \
    report.pick.columns=id 'report.pick.filter=status:pending +READY -ACTIVE limit:1' report.pick.sort=urgency- >"$HOME/.taskrc"
  task_rows "$1" | jq -Rc 'def uuid: "00000000-0000-4000-8000-" + ("000000000000" + .)[-12:];
    split("\t") | {uuid: (.[0] | uuid), description: .[4], entry: "20260101T000000Z",
      priority: {"1": "L", "2": "M", "3": "H"}[.[1]], annotations: [{entry: "20260101T000000Z", description: .[5]}]}
    + if .[2] == "1" then {status: "completed", end: "20260102T000000Z"} else {status: "pending"} end
    + if .[3] == "0" then {} else {depends: [.[3] | uuid]} end' >"$SCRATCH/import.json"
  task import "$SCRATCH/import.json" >/dev/null 2>&1
  medians 1 --warmup 1 --runs "$2" 'task $(task pick) start'
  [ "$(task +ACTIVE count)" -eq $(($2 + 1)) ] || fail 'Taskwarrior has not started its tasks'
}

# time_backlog COUNT RUNS
time_backlog() {
  enter_new_repository "backlog-$1" 10
  mkdir -p backlog/tasks
  printf '%s\n' 'project_name: "bench"' 'default_status: "To Do"' 'statuses: ["To Do", "In Progress", "Done"]' \
    'remote_operations: false' 'check_active_branches: false' 'auto_commit: false' >backlog/config.yml
  task_rows "$1" | awk -F '\t' 'BEGIN { split("low medium high", priorities, " ") } {
    file = "backlog/tasks/task-" $1 " - Retry.md"
    printf "---\nid: TASK-%d\ntitle: %s\nstatus: %s\ncreated_date: \"2026-01-01\"\npriority: %s\n",
      $1, $5, $3 ? "Done" : "To Do", priorities[$2] >file
    print "dependencies: [" ($4 ? "TASK-" $4 : "") "]\n---\n\n## Description\n\n" $6 >file
    close(file)
  }'
  # The files have just been written, so there is nothing left to warm.
  medians 1 --runs "$2" 'id=$(backlog task list --status "To Do" --ready --sort priority --limit 1 --plain | grep -Eo "TASK-[0-9]+")
    backlog task edit "$id" --status "In Progress"'
  [ "$(grep -rl '^status: In Progress' backlog/tasks | wc -l)" -eq "$2" ] || fail 'Backlog.md has not started its tasks'
}

bench_rivals() {
  local size runs ours work
  for size in 100:5 1000:3 10000:2; do
    IFS=: read -r size runs <<<"$size"
    enter_queue "$size"
    medians 1 --warmup 2 --runs 30 --prepare "$UNCLAIM" crank-claim
    ours=${TIMES[0]} work="Pick and claim, $(thousands "$size") tasks"
    time_taskwarrior "$size" "$runs"
    row_faster "$work" "$ours" "Taskwarrior $(task --version)" "${TIMES[0]}" 5
    time_backlog "$size" "$runs"
    row_faster "$work" "$ours" "Backlog.md $BACKLOG_VERSION" "${TIMES[0]}" 100
  done
}
