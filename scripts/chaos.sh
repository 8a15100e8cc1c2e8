#!/usr/bin/env bash
# scripts/chaos.sh [SEED] [ROUNDS]: four workers do 60 tasks, and each round SIGKILLs a worker, an agent,
# a git command or the tmux server. A finished queue is verified, and a new one takes the rounds that remain.
#
# CHAOS_TASKS sets the size of a queue. CHAOS_BIN names a folder of binaries, in place of a debug build.
# All of it happens in a scratch folder with its own HOME and tmux server, and only its processes are killed.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh
. scripts/chaos/world.sh
. scripts/chaos/verify.sh

seed=${1:-$RANDOM}
rounds=${2:-100}
tasks=${CHAOS_TASKS:-60}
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

# With no task closed for this many seconds after the last kill, the queue counts as stuck.
PATIENCE=180

# kill_one KIND PID...: one of these processes, if there is any.
kill_one() {
  local kind=$1
  shift
  [ $# -gt 0 ] || return 0
  shift $((RANDOM % $#))
  if kill -KILL "$1" 2>/dev/null; then echo "$kind" >>"$root/kills"; fi
}

# A git command is over too soon to be found from outside, so its wrapper takes the order. See chaos/git.sh.
order_git_kill() {
  local commands=('*' merge merge commit commit worktree update-ref reset add read-tree) looks
  echo "0.00$((RANDOM % 6)) $((RANDOM % 4 == 0 && $(kills) + 2 <= rounds)) ${commands[RANDOM % ${#commands[@]}]}" >"$root/order.new"
  mv "$root/order.new" "$root/order"
  for ((looks = 0; looks < 20; looks++)); do
    [ -e "$root/order" ] || break
    sleep 0.05
  done
  rm -f "$root/order"
}

# shellcheck disable=SC2046 # Lists of process ids.
play_round() {
  case $((RANDOM % 20)) in
    0) kill_one tmux $(inside tmux display-message -p '#{pid}' 2>/dev/null) ;;
    1 | 2 | 3 | 4) kill_one worker $(our_processes "crank worker") ;;
    5 | 6 | 7 | 8) kill_one agent $(our_processes "$world/agent") ;;
    *) order_git_kill ;;
  esac
}

kills() { grep -c "${1:-.}" "$root/kills" || true; }
unclosed() { inside crank task list | grep -c . || true; }
# It can fail, as when the server is just going down. The next call makes up for that.
staff() { inside crank tmux --mode unsupervised -c 4 --detach >>"$world/log" 2>&1 || true; }

run_queue() {
  local left=$tasks before last_change=$SECONDS
  while [ "$left" -gt 0 ]; do
    staff
    sleep "0.$((RANDOM % 4))"
    if [ "$(kills)" -lt "$rounds" ]; then play_round; else sleep 0.5; fi
    before=$left
    left=$(unclosed)
    [ "$left" = "$before" ] || last_change=$SECONDS
    [ $((SECONDS - last_change)) -lt $PATIENCE ] || broken "the queue is stuck" "$(inside crank status)"
  done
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
