#!/bin/sh
# What a worker does for each of the benchmark's trivial tasks, in bare git: no locks, records or safety checks.
# Usage: bare-tasks.sh COUNT
set -e

n=0
while [ $((n += 1)) -le "$1" ]; do
  tree=$HOME/bare-t$n
  git worktree add -q -b "t$n" "$tree" main
  (cd "$tree" && sh -c "echo $n >t$n.txt" && git add -A && git commit -qm "Task $n" && sh -c true)
  git merge -q --squash "t$n"
  sed 's/^status: open/status: closed/' ".crank/t$n.md" >.crank/.new
  mv .crank/.new ".crank/t$n.md"
  git commit -qam "Task $n"
  git worktree remove "$tree"
  git branch -qD "t$n"
done
