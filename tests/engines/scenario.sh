#!/usr/bin/env bash
# scenario.sh ENGINE: 8 workers land 32 tasks, while jobs are deleted or killed and links are cut.
# scripts/test-engines.sh runs this inside a lab (lab.sh), and nothing else should.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
engine=$1

WORKERS=8 TASKS=32 LINES=100 LEASE=12 FAULTS=24 PATIENCE=300
WRITES=/run/writes

fail() {
  echo "FAIL $engine: $1"
  crank status || true
  crank events | tail -n 40 || true
  exit 1
}

wait_until() { # COMMAND...
  local deadline=$((SECONDS + PATIENCE))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting until: $*"
    sleep 0.25
  done
}

[ "$(hostname)" = lab ] || { echo 'Run this through lab.sh.' >&2 && exit 2; }
# shellcheck source=tests/engines/slurm.sh
. "$here/$engine.sh"

make_project() {
  local n
  mkdir -p "$WRITES" "$HOME/.crank"
  printf '%s\n' 'keep_awake = false' '[runners.far]' "command = $(runner_command)" "lease = \"${LEASE}s\"" \
    >"$HOME/.crank/config.toml"
  git config --global user.name Lab
  git config --global user.email lab@example.invalid
  git init -q -b main "$HOME/project"
  cd "$HOME/project"
  cp "$here/agent.sh" .
  mkdir .crank
  printf '%s\n' 'agent = "writer"' "check = 'for file in t*.txt; do [ ! -e \$file ] || seq $LINES | cmp - \$file || exit; done'" \
    '[agents.writer]' "command = ['sh', 'agent.sh', '$WRITES', '$LINES']" >.crank/config.toml
  crank init >/dev/null 2>&1
  for ((n = 1; n <= TASKS; n++)); do
    printf '%s\n' --- "title: Write file $n" 'supervision: unsupervised' --- >.crank/t$n.md
  done
  git add -A
  git commit -qm 'Set up'
}

# Drops every packet of one client's connections, in both directions, for two leases.
cut_link() {
  local ports
  ports=$(ss -tnpH | awk -v pid="pid=$1," 'index($0, pid) { sub(/.*:/, "", $4); print $4 }' | sort -u | paste -sd,)
  [ -n "$ports" ] && nft add element inet cut ports "{ $ports }"
}

# inflict KIND FUNCTION TARGET...: on one of the targets, if there is any.
inflict() {
  local kind=$1 action=$2
  shift 2
  [ $# -gt 0 ] || return 0
  shift $((RANDOM % $#))
  if "$action" "$1" >/dev/null 2>&1; then faults+=("$kind"); fi
}

# shellcheck disable=SC2046 # Lists of names and process ids.
run_queue() {
  local left=$TASKS before last_change=$SECONDS
  nft "table inet cut { set ports { type inet_service; timeout $((2 * LEASE))s; };
    chain input { type filter hook input priority 0; tcp sport @ports drop; tcp dport @ports drop; }; }"
  crank tmux --mode unsupervised --runner far -c $WORKERS --detach >/dev/null 2>&1
  while [ "$left" -gt 0 ]; do
    sleep 4
    case $((${#faults[@]} < FAULTS ? ${#faults[@]} % 3 : -1)) in
      0) inflict deleted delete_job $(running_jobs) ;;
      1) inflict killed kill_job $(running_jobs) ;;
      2) inflict cut cut_link $(ps -o pid=,comm= --ppid "$(crank_workers)" | awk -v name="$CLIENT" '$2 == name { print $1 }') ;;
    esac
    before=$left
    left=$(crank task list 2>/dev/null | grep -c . || true)
    [ "$left" = "$before" ] || last_change=$SECONDS
    [ $((SECONDS - last_change)) -lt $PATIENCE ] || fail "the queue is stuck"
  done
}

crank_workers() { jq -rs 'map(.process.pid) | join(",")' .git/crank/workers/*.json; }
count() { printf '%s\n' "${faults[@]}" | grep -cx "$1" || true; }
no_far_end_runs() { ! pgrep -f 'crank[^ ]* runner'; }

# Prints how often an attempt took over, and the most seconds of writing that one had to do again.
read_writes() {
  awk 'FNR == 1 { attempt = $1; delete written }
    $1 < attempt { print "two writers in " FILENAME; exit 1 }
    $1 > attempt { takeovers++; lost = $2 > line ? 0 : last - written[$2]; if (lost > most) most = lost }
    { attempt = $1; line = $2; last = written[$2] = $3 }
    END { print takeovers + 0, most + 0 }' "$WRITES"/*
}

verify() {
  local n writes kind
  for kind in deleted killed cut; do [ "$(count $kind)" -gt 0 ] || fail "no job or link was $kind"; done
  for ((n = 1; n <= TASKS; n++)); do
    git show "main:t$n.txt" | cmp -s - <(seq $LINES) || fail "t$n.txt is not whole"
    [ "$(git log --format=%s main | grep -cx "Write file $n")" = 1 ] || fail "t$n did not land exactly once"
  done
  writes=$(read_writes) || fail "$writes"
  read -r takeovers redone <<<"$writes"
  awk "BEGIN { exit !($redone <= $LEASE) }" || fail "$redone s of work was done again, with a lease of $LEASE s"
  wait_until no_far_end_runs
}

faults=()
start_engine
make_project
SECONDS=0
run_queue
took=$SECONDS
verify
echo "ok   $engine: $TASKS tasks landed once each in $took s; $(count deleted) jobs deleted, $(count killed) killed," \
  "$(count cut) links cut; $takeovers attempts took over, none beside another; at most $redone s redone, of a $LEASE s lease"
