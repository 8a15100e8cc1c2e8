# shellcheck shell=bash disable=SC2016
# Claiming, listing and reporting.

# Puts the state back as it was before a claim, so that every claim finds the same.
UNCLAIM='rm -rf .git/crank/runs/work/active/* .git/crank/locks/runs/t*'

bench_queue() {
  local size limit at commands=(crank-claim 'crank task list --ready' 'crank-pick --list')
  for size in 100:1.5:40 1000:0.7:15 10000:0.5:4; do
    IFS=: read -r size limit runs <<<"$size"
    enter_queue "$size"
    medians 5 --warmup 2 --runs "$runs" --prepare "$UNCLAIM" "${commands[@]}" 'cat .crank/*.md'
    for at in 0 1 2; do
      row_at_most "\`${commands[at]}\`, $(thousands "$size") tasks" "${TIMES[at]}" '`cat .crank/*.md`' "${TIMES[3]}" "$limit"
    done
  done
}

# Finishes one real run, and gives the state COUNT copies of all that it left, each for a task of its own.
add_finished_runs() {
  local state=.git/crank run
  printf '%s\n' --- 'supervision: unsupervised' --- >.crank/finished.md
  crank 'done' "$(crank-claim finished)" 2>/dev/null
  rm .crank/finished.md
  run=$(basename $state/runs/work/done/finished.*)
  seq -f "$state/runs/work/done/finished%.0f.${run#*.}" "$1" | xargs mkdir
  seq -f "$state/locks/runs/finished%.0f" "$1" | xargs touch
  copy_numbered "$1" "$state/runs/work/done/$run/run.json" "$state/runs/work/done/finished%d.${run#*.}/run.json"
  copy_numbered "$1" $state/ledger/finished.json "$state/ledger/finished%d.json"
  awk -v count="$1" '{ for (n = 0; n < count; n++) print }' $state/events.jsonl >"$SCRATCH/events"
  mv "$SCRATCH/events" $state/events.jsonl
}

# copy_numbered COUNT FILE PATTERN: FILE has one line.
copy_numbered() {
  awk -v count="$1" -v pattern="$3" '{
    for (n = 1; n <= count; n++) {
      line = $0
      gsub(/"finished/, "\"finished" n, line)
      file = sprintf(pattern, n)
      print line >file
      close(file)
    }
  }' "$2"
}

bench_history() {
  enter_queue 100
  eval "$UNCLAIM"
  rm -rf ../history
  cp -R . ../history
  cd ../history || exit
  add_finished_runs 10000
  sync
  medians 5 --warmup 2 --runs 40 --prepare "cd ../history; $UNCLAIM; cd ../queue-100; $UNCLAIM" \
    'crank-claim -C ../history' 'crank-claim -C ../queue-100'
  row_at_most '`crank-claim`, 100 tasks, 10,000 finished runs' "${TIMES[0]}" 'the same with none' "${TIMES[1]}" 1.2
}

# Inside a real run, whose worker is woken by each call.
bench_calls() {
  local event=$SCRATCH/event.json in_run=$SCRATCH/in-run true
  true=$(type -P true)
  enter_new_repository calls 10
  use_agent "export -p | grep ' CRANK_' >$in_run.new; mv $in_run.new $in_run; exec cat"
  start_tmux
  crank start a >/dev/null 2>&1
  wait_until "[ -e $in_run ]"
  for task in one two three; do crank-alert add --task $task --kind failed --no-popup >/dev/null; done
  echo '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash","tool_input":{"command":"ls"}}' >"$event"
  (
    # shellcheck source=/dev/null
    . "$in_run"
    medians 5 --shell none --warmup 5 --runs 60 'crank report working' 'crank-alert status' "$true"
    row_at_most '`crank report working`' "${TIMES[0]}" '`/bin/true`' "${TIMES[2]}" 4
    row_at_most '`crank-alert status`, 3 alerts' "${TIMES[1]}" '`/bin/true`' "${TIMES[2]}" 3
    # Only a shell can give a command its input; it is then part of both times, unless it is taken off.
    medians 5 --warmup 5 --runs 60 "crank hook claude <$event" "$true <$event"
    grep -q '"hook"' .git/crank/files/*/inbox-1.jsonl || fail 'the hook has recorded nothing'
    row_at_most '`crank hook claude`' "${TIMES[0]}" '`/bin/true`' "${TIMES[1]}" 4
  )
  crank stop --now >/dev/null 2>&1
  crank-alert dismiss --all
}
