#!/usr/bin/env bash
# scripts/chaos.sh [SEED] [ROUNDS]: four workers do 60 tasks while workers, agents, git commands and the
# tmux server get SIGKILL, at least ROUNDS times. A finished queue is verified, and a new one takes the rest.
#
# CHAOS_TASKS sets the size of a queue, and CHAOS_CHECK the seconds that a check takes.
# CHAOS_BIN names a directory of binaries, in place of a debug build.
# All of it happens in a scratch directory with its own HOME and tmux server, and only its processes are killed.
# The tasks have dependencies, conflicts, findings, `accept` and broken first attempts, and the checkout has
# uncommitted work. A kill counts only if it hits a live process. The seed fixes the first queue's tasks and the
# choice of victims, but not the timing. chaos/verify.sh lists what must hold.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh
. scripts/chaos/world.sh
. scripts/chaos/verify.sh

seed=${1:-$RANDOM}
rounds=${2:-100}
tasks=${CHAOS_TASKS:-60}
check_seconds=${CHAOS_CHECK:-1}
for number in "$seed" "$rounds" "$tasks"; do
  [[ $number =~ ^(0|[1-9][0-9]*)$ ]] || fail "\`$number\` is not a whole number." "usage: $0 [SEED] [ROUNDS]"
done
[ "$tasks" -gt 0 ] || fail "CHAOS_TASKS must be 1 or more."
need git
need tmux
need ps procps
if [ -z "${CHAOS_BIN:-}" ]; then
  need_rust
  cargo build --locked --quiet
  CHAOS_BIN=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
fi

# With no task closed for this many seconds, the queue counts as stuck.
PATIENCE=180

# kill_one KIND PID...: one of these processes, if there is any.
kill_one() {
  local kind=$1
  shift
  [ $# -gt 0 ] || return 0
  shift $((RANDOM % $#))
  if kill -KILL "$1" 2>/dev/null; then echo "$kind" >>"$root/kills"; fi
}

# Agents and git commands are over too soon to be found from outside. The next one to start takes the order.
order_kill() { echo "$2" >"$world/orders/$1"; }

# shellcheck disable=SC2046 # Lists of process ids.
play_round() {
  local commands=(merge merge commit commit worktree update-ref reset add read-tree status rev-parse)
  case $((RANDOM % 60)) in
    0) kill_one tmux $(inside tmux display-message -p '#{pid}' 2>/dev/null) ;;
    [1-7]) kill_one worker $(our_processes "crank worker") ;;
    [12]?) order_kill agent "0.0$((RANDOM % 10))" ;;
    *) order_kill "git-${commands[RANDOM % ${#commands[@]}]}" "0.00$((RANDOM % 4)) $((RANDOM % 6 == 0))" ;;
  esac
}

kills() { grep -c "${1:-.}" "$root/kills" || true; }
unclosed() { inside crank task list 2>/dev/null | grep -c . || true; }
# It can fail, as when the server is just going down. The next call makes up for that.
staff() { inside crank tmux --mode unsupervised -c 4 --detach >>"$world/log" 2>&1 || true; }

run_queue() {
  local left=$tasks burst before last_change=$SECONDS
  while [ "$left" -gt 0 ]; do
    staff
    for ((burst = 0; burst < 6; burst++)); do
      if [ "$(kills)" -lt "$rounds" ]; then play_round; else rm -f "$world"/orders/*; fi
      sleep "0.0$((RANDOM % 10))"
    done
    before=$left
    left=$(unclosed)
    [ "$left" = "$before" ] || last_change=$SECONDS
    [ $((SECONDS - last_change)) -lt $PATIENCE ] || broken "the queue is stuck" "$(inside crank status)"
  done
  rm -f "$world"/orders/*
}

RANDOM=$seed
# Under /tmp, since the path of a tmux socket must be short.
root=$(cd "$(mktemp -d /tmp/chaos.XXXXXX)" && pwd -P)
: >"$root/kills"
trap end_world EXIT
queues=0
while [ $queues = 0 ] || [ "$(kills)" -lt "$rounds" ]; do
  queues=$((queues + 1))
  make_world "$root/$queues"
  run_queue
  verify
  end_world
  echo "queue $queues: $tasks tasks landed once each, after $(kills) kills in all and ${SECONDS}s" >&2
done
trap - EXIT
echo "seed $seed: $(kills) kills ($(kills worker) workers, $(kills agent) agents, $(kills git) git commands," \
  "$(kills tmux) tmux servers) over $((queues * tasks)) tasks; nothing lost, nothing landed twice"
rm -rf "$root"
