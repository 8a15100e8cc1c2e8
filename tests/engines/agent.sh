#!/bin/sh
# agent.sh WRITES LINES: continues the task's file until it has LINES lines, five a second.
# Each write is first logged outside the runner, with its attempt and the time. A hang-up does not stop it.
trap '' HUP
touch "$CRANK_TASK_ID.txt"
line=$(wc -l <"$CRANK_TASK_ID.txt")
while [ "$line" -lt "$2" ]; do
  line=$((line + 1))
  read -r now _ </proc/uptime
  echo "$CRANK_ATTEMPT $line $now" >>"$1/$CRANK_TASK_ID"
  echo "$line" >>"$CRANK_TASK_ID.txt"
  sleep 0.2
done
exec crank 'done'
