# shellcheck shell=bash disable=SC2016
# Claiming and listing.

# Puts the state back as it was before a claim, so that every claim finds the same.
UNCLAIM='rm -rf .git/crank/runs/work/active/* .git/crank/locks/runs/t*'

bench_queue() {
  local size limit at commands=(crank-claim 'crank-pick --list')
  for size in 100:1.5:40 10000:0.5:4; do
    IFS=: read -r size limit runs <<<"$size"
    enter_queue "$size"
    medians 5 --warmup 2 --runs "$runs" --prepare "$UNCLAIM" "${commands[@]}" 'cat .crank/*.md'
    for at in 0 1; do
      row_at_most "\`${commands[at]}\`, $(thousands "$size") tasks" "${TIMES[at]}" '`cat .crank/*.md`' "${TIMES[2]}" "$limit"
    done
  done
}
