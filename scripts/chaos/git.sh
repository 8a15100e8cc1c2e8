#!/bin/sh
# git, for chaos.sh. The first command that fits a standing order is killed a few milliseconds in.
# An order reads: DELAY, 1 if the crank process that runs it dies too, and the command's name or `*`.
{ read -r delay with_owner wanted <"$CHAOS_ROOT/order"; } 2>/dev/null || exec "$CHAOS_GIT" "$@"
# shellcheck disable=SC2254 # A pattern.
case " $* " in *\ $wanted\ *) ;; *) exec "$CHAOS_GIT" "$@" ;; esac
rm "$CHAOS_ROOT/order" 2>/dev/null || exec "$CHAOS_GIT" "$@"

# A background command would otherwise get no input.
exec 3<&0
"$CHAOS_GIT" "$@" <&3 3<&- &
sleep "$delay"
kill -KILL $! 2>/dev/null
wait $! 2>/dev/null
code=$?
# Only a git that was still running counts as killed.
[ $code = 137 ] || exit $code
echo git >>"$CHAOS_ROOT/kills"
if [ "$with_owner" = 1 ] && ps -o command= -p $PPID | grep -q 'crank worker' && kill -KILL $PPID; then
  echo worker >>"$CHAOS_ROOT/kills"
fi
kill -KILL $$
