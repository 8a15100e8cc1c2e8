# shellcheck shell=bash disable=SC2034
# Timing commands, and printing the table's rows. All times are in milliseconds.

load() {
  uptime | sed -E 's/.*averages?: *([0-9]+[.,][0-9]+).*/\1/'
}

# medians ROUNDS HYPERFINE-ARGUMENT...: sets TIMES to each command's median over all rounds.
# The commands take turns, round by round, so that a change in the machine's pace falls on all of them.
medians() {
  local round rounds=$1
  shift
  rm -f "$SCRATCH"/round-*.json
  for ((round = 0; round < rounds; round++)); do
    hyperfine --style none --export-json "$SCRATCH/round-$round.json" "$@" 2>"$SCRATCH/hyperfine.log" ||
      fail "$(cat "$SCRATCH/hyperfine.log")" "This could not be measured: $*"
  done
  read -ra TIMES < <(jq -rs '[map(.results | map(.times)) | transpose[] | add | sort
    | (.[length / 2 | floor] + .[(length - 1) / 2 | floor]) * 500] | join(" ")' "$SCRATCH"/round-*.json)
}

calculate() {
  LC_ALL=C awk "BEGIN { print ($1) }"
}

# Three significant digits, and no exponent.
figure() {
  LC_ALL=C awk -v n="$1" 'BEGIN { printf(n >= 100 ? "%.0f" : n >= 10 ? "%.1f" : n >= 0.1 ? "%.2f" : "%.3f", n) }'
}

thousands() {
  echo "$1" | sed -E 's/([0-9])([0-9]{3})$/\1,\2/'
}

# row WORK OURS BESIDE THEIRS RATIO TARGET CONDITION
row() {
  local met='**no**'
  [ "$(calculate "$7")" = 0 ] || met=yes
  echo "| $1 | $2 | $3 | $4 | $5 | $6 | $met |"
}

# row_at_most WORK OURS BESIDE THEIRS FACTOR
row_at_most() {
  row "$1" "$(figure "$2") ms" "$3" "$(figure "$4") ms" "$(figure "$(calculate "$2 / $4")")×" "at most $5×" "$2 <= $5 * $4"
}

# row_under WORK VALUE LIMIT UNIT
row_under() {
  row "$1" "$(figure "$2")$4" '' '' '' "under $3$4" "$2 < $3"
}

# wait_until CONDITION: for setting up. It is too coarse to time anything.
wait_until() {
  local deadline=$((SECONDS + 60))
  until eval "$1"; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $1"
    sleep 0.05
  done
}

# The end of a timed command that waits for another process: that one writes a line to $SCRATCH/signal.
# It is open all the while, so that neither side blocks in opening it and no line is lost.
open_signal() {
  rm -f "$SCRATCH/signal"
  mkfifo "$SCRATCH/signal"
  exec 9<>"$SCRATCH/signal"
  AWAIT_SIGNAL="read -t 30 <$SCRATCH/signal"
}

start_tmux() {
  tmux -f /dev/null new-session -d -s bench -x 120 -y 40 cat
}

# The server is under this run's own TMUX_TMPDIR.
end_tmux() {
  local pid
  pid=$(tmux display-message -p '#{pid}' 2>/dev/null) || return 0
  tmux kill-server
  wait_until "! ps -o stat= -p $pid | grep -qv Z"
}
