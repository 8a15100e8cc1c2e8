#!/bin/sh
# Every command needs a test of the same name, and every test must pass.
status=0
for command in commands/*.sh; do
  name=$(basename "$command" .sh)
  if sh -e "tests/$name.sh"; then
    echo "ok    $name"
  else
    echo "FAIL  $name"
    status=1
  fi
done
exit "$status"
