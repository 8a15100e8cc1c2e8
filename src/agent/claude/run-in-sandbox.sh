#!/bin/sh
# Runs a script through Claude Code's own Bash tool, which `claude mcp serve` offers without a model.
# Usage: run-in-sandbox.sh REQUESTS RESULTS CLAUDE [ARG]...
# The call in the file REQUESTS has the id 2, and leaves `output` and `status` in the directory RESULTS.
requests=$1
results=$2
shift 2

mkfifo "$results/in" "$results/out" || exit
"$@" mcp serve <"$results/in" >"$results/out" &
server=$!
exec 3>"$results/in" 4<"$results/out"
cat "$requests" >&3
while IFS= read -r reply <&4; do
  case $reply in *'"id":2}' | *'"id":2,'*) break ;; esac
done
# With its sandbox on, the server does not exit at the end of its input.
kill "$server" 2>/dev/null
wait "$server" 2>/dev/null

cat "$results/output" 2>/dev/null
if ! read -r status 2>/dev/null <"$results/status"; then
  printf 'Claude Code did not run the command to its end. %s\n' "$reply"
  status=1
fi
exit "$status"
