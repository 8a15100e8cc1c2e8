#!/bin/sh
# The number of lines.
awk 'END { print NR }'
