#!/bin/sh
# git, for chaos.sh. A command for which an order is pending is killed a few milliseconds in.
# The order holds the delay, and 1 if the worker that runs the command dies too.
order=
for word; do
  case $word in [a-z]*) [ ! -f "$CHAOS_WORLD/orders/git-$word" ] || order=$CHAOS_WORLD/orders/git-$word ;; esac
done
[ -n "$order" ] || exec "$CHAOS_GIT" "$@"

# At the tenth killed git in a row crank calls a person, rightly. No run is hit that often, even with
# the two tries that a lock left by another run's git may cost it.
hits='' record=$CHAOS_WORLD/victims/run-${CRANK_MARK%/git}
[ -z "$CRANK_MARK" ] || [ ! -e "$record" ] || read -r hits <"$record"
{ [ ${#hits} -lt 7 ] && read -r delay with_owner <"$order" && rm "$order"; } 2>/dev/null || exec "$CHAOS_GIT" "$@"

# A background command would otherwise get no input.
exec 3<&0
"$CHAOS_GIT" "$@" <&3 3<&- &
sleep "$delay"
kill -KILL $! 2>/dev/null
wait $! 2>/dev/null
code=$?
# Only a git that was still running counts as killed.
if [ $code != 137 ]; then
  echo "$delay $with_owner" >"$order"
  exit $code
fi
echo "${hits}x" >"$record"
echo git >>"$CHAOS_ROOT/kills"
if [ "$with_owner" = 1 ] && ps -o command= -p $PPID | grep -q 'crank worker' && kill -KILL $PPID; then
  echo worker >>"$CHAOS_ROOT/kills"
fi
kill -KILL $$
