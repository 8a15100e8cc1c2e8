#!/bin/sh
# Usage: sh tally.sh COMMAND [ARG]... < FILE
set -eu
here=$(dirname "$0")
script=$here/commands/${1:-}.sh
if [ ! -f "$script" ]; then
  echo "usage: sh tally.sh COMMAND < FILE; the commands are in $here/commands" >&2
  exit 2
fi
shift
TALLY=$0 exec sh "$script" "$@"
