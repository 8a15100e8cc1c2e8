#!/bin/sh
# The agent of chaos.sh. It outlives its worker and leaves a child, as real ones do.
trap '' HUP
id=$CRANK_TASK_ID needs='' shares='' commits='' pause='' sloppy='' broken=''
# shellcheck disable=SC1090 # What this task does, as chaos.sh has planned it.
. "$CHAOS_WORLD/plans/$id"
violation() { echo "$id, attempt $CRANK_ATTEMPT: $1" >>"$CHAOS_WORLD/violations"; }

writers=$CHAOS_WORLD/writers/$id
if [ -s "$writers" ] && ps -ww -o command= -p "$(cat "$writers")" | grep -F "$CHAOS_WORLD" | grep -q "/${id}[./]"; then
  violation "an earlier agent is still in this worktree"
fi
sh -c 'sleep 600; :' "$writers/child" &
echo "$$,$!" >"$writers"
[ -z "$needs" ] || [ -e "work/$needs" ] || violation "it has started without the work of $needs"

# A reviewer that is killed calls a person, so only its worker and its git commands are.
if [ "$CRANK_ROLE" = review ]; then
  echo "the reviewer's" >>"work/$id"
  git commit --quiet --all --message=review
  sleep "$pause"
  [ "$sloppy" = 0 ] || grep -q 'earlier review' "$1" || exec crank report failed "work/$id:1: once more"
  exec crank 'done'
fi

if { read -r delay <"$CHAOS_WORLD/orders/agent" && rm "$CHAOS_WORLD/orders/agent"; } 2>/dev/null; then
  (sleep "$delay" && kill -KILL $$ && echo agent >>"$CHAOS_ROOT/kills") &
fi

# write LINE FILE: from here on, that line must not be lost.
write() { echo "$1" >>"$2" && echo "$1" >>"$CHAOS_WORLD/written"; }

rm -f "work/$id.broken"
if [ "$CRANK_LANE" = chore ]; then
  [ -z "$shares" ] || { grep -v '^[<=>]' "$shares" >"$writers.merged" && mv "$writers.merged" "$shares"; }
else
  mkdir -p work
  write "$id attempt $CRANK_ATTEMPT" "work/$id"
  [ -z "$shares" ] || grep -qx "$id" "$shares" || write "$id" "$shares"
  # A leftover is a finding, and an ignored file is moved aside for the check.
  if [ "$sloppy" = 1 ] && [ "$CRANK_ATTEMPT" = 1 ]; then touch "$id.orig" notes; else rm -f "$id.orig"; fi
  if [ "$broken" = 1 ] && [ "$CRANK_ATTEMPT" = 1 ]; then touch "work/$id.broken"; fi
  [ "$commits" = 0 ] || git commit --quiet --all --allow-empty --message="$id"
fi
sleep "$pause"
crank 'done'
