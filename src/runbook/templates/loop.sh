# shellcheck shell=sh disable=SC2317,SC2329 # said() is called from where FINISHED is filled in
# loop begins
iterations=@ITERATIONS@ seconds_each=@SECONDS@ max_failures=@FAILURES@
agent() { exec @AGENT@; }
finished() { @FINISHED@; }
said() { tail -n 10 "$out" | tr -d '`*' | sed 's/^[[:space:]]*//; s/[[:space:]]*$//' | grep -qxF -e "$1"; }
family() { echo "$1"; for child in $(pgrep -P "$1"); do family "$child"; done; }
stop_agent() {
  pids=$(family "$job")
  for pid in $pids; do kill "$pid"; done
  for _ in 1 2 3 4 5; do kill -0 "$job" && sleep 1; done
  for pid in $pids; do kill -9 "$pid"; done
} 2>/dev/null
end() { echo "loop: $2"; rm -f "$out"; exit "$1"; }
out=$(mktemp) || exit 1
n=0 failures=0 job=
trap '[ -z "$job" ] || stop_agent; end 130 "interrupted"' INT TERM HUP
until finished; do
  [ "$failures" -lt "$max_failures" ] || end 1 "gave up after $failures failed iterations in a row"
  [ "$n" != "$iterations" ] || end 3 "all $iterations iterations used"
  n=$((n + 1))
  echo "loop: iteration $n${iterations:+ of $iterations}, $(date +%H:%M:%S)"
  : >"$out"
  exec 3<"$out"
  deadline=$(($(date +%s) + seconds_each))
  agent </dev/null >>"$out" 2>&1 3<&- &
  job=$!
  while kill -0 "$job" 2>/dev/null; do
    if [ "$(date +%s)" -gt "$deadline" ]; then echo "loop: iteration $n timed out"; stop_agent; fi
    sleep 1
    cat <&3
  done
  if wait "$job"; then failures=0; else echo "loop: iteration $n failed, exit code $?"; failures=$((failures + 1)); fi
  job=
  cat <&3
done
end 0 "stop signal seen"
# loop ends
