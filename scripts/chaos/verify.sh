# shellcheck shell=bash disable=SC2154 # chaos.sh sets seed and tasks, and world.sh sets world.
# What must hold once every task of a queue is closed.

broken() { fail "FAILED with seed $seed: $1" "$2" "The scratch directory is kept: $world"; }

# expect_none FAULT EVIDENCE
expect_none() { [ -z "$2" ] || broken "$1" "$2"; }

# expect_same FAULT EXPECTED FOUND
expect_same() { expect_none "$1" "$(diff <(sort <<<"$2") <(sort <<<"$3"))"; }

stop_workers() {
  local deadline=$((SECONDS + 60))
  inside crank stop >>"$world/log" 2>&1
  while [ -n "$(our_processes '')" ] && [ $SECONDS -lt $deadline ]; do sleep 0.2; done
}

unchecked_commits() {
  local commit
  for commit in $(user_git rev-list --min-parents=1 main); do
    grep -qxF "$(user_git ls-tree "$commit" | grep -v '\.crank$' | cksum)" "$world/passed" || echo "$commit"
  done
}

verify() {
  local ids
  ids=$(ls "$world/plans")
  stop_workers
  expect_none "processes are left" "$(our_processes '')"
  expect_none "an agent has seen a rule broken" "$(cat "$world/violations")"
  expect_same "not every task has landed exactly once" "$ids" \
    "$(user_git log --format='%(trailers:key=Crank-Task,valueonly)' main | grep .)"
  expect_same "not every task file is closed" "$ids" \
    "$(cd "$world/repo/.crank" && grep -l '^status: closed' ./*.md | sed 's|^\./||; s|\.md$||')"
  expect_none "lines that agents wrote are lost" \
    "$(comm -23 <(sort -u "$world/written") <(user_git grep -h . main | sort -u))"
  expect_none "lines have landed twice" "$(user_git grep -h '^t[0-9]' main -- work 'shared-*' | sort | uniq -d)"
  expect_none "a reviewer's edit has landed" "$(user_git grep -l "the reviewer's" main)"
  expect_none "broken work has landed" "$(user_git log --oneline main -- 'work/*.broken')"
  is_batched || expect_none "commits have landed whose tree no check has passed" "$(unchecked_commits)"
  expect_none "a leftover has landed" "$(user_git ls-tree --name-only main | grep orig)"
  expect_same "the user's checkout has changed" "$(printf '%s\n' ' M edited' 'M  staged' '?? untracked')" \
    "$(user_git status --porcelain | grep -v '^?? \.crank/')"
  expect_same "the user's files have changed" "the user's" "$(inside cat edited staged untracked | sort -u)"
  expect_same "branches are left" main "$(user_git branch --format='%(refname:short)')"
  if is_warm; then inside crank clean >>"$world/log" 2>&1; fi
  expect_none "worktrees are left" "$(user_git worktree list | sed 1d; find "$world/home/.crank/worktrees" -mindepth 2)"
  expect_none "git's locks are left" "$(find "$world/repo/.git" -name '*.lock')"
  expect_none "alerts stand" "$(grep -hsv 'the queue is empty' "$world"/home/.crank/alerts/*.json)"
  expect_none "git fsck objects" "$(user_git fsck --strict --no-dangling --no-progress 2>&1 || echo failed)"
}
