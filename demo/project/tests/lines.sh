#!/bin/sh
[ "$(printf 'one\ntwo\n' | sh tally.sh lines)" = 2 ]
