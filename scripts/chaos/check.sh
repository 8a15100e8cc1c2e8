#!/bin/sh
# The check of chaos.sh. It records each tree that passes, less the task files, which a landing closes.
sleep "$CHAOS_CHECK"
! grep -q '^[<=>]' shared-0 shared-1 && ! ls work/*.broken 2>/dev/null || exit 1
"$CHAOS_GIT" ls-tree HEAD | grep -v '\.crank$' | cksum >>"$CHAOS_WORLD/passed"
