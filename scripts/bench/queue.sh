# shellcheck shell=bash disable=SC2016
# Claiming, listing and the digest.

# Puts the state back as it was before a claim, so that every claim finds the same.
UNCLAIM='rm -rf .git/crank/runs/work/active/* .git/crank/locks/runs/t*'

# Task files have about 600 bytes, and each claim is real. Output is discarded, and `cat` pays for its glob.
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

# add_landings COUNT: copies of one real landing, each with a commit, a closed task, a run and a ledger entry.
add_landings() {
  local state=.git/crank run landed
  printf '%s\n' --- 'title: A task' 'supervision: unsupervised' 'run: echo done >landed.txt' --- >.crank/landed.md
  $WORKER --drain 2>"$SCRATCH/log" || fail "$(cat "$SCRATCH/log")"
  run=$(basename $state/runs/work/done/landed.*)
  landed=$(git rev-parse main)
  awk -v count="$1" -v from="$landed" 'BEGIN {
    for (n = 1; n <= count; n++) {
      print "commit refs/heads/main\ncommitter bench <bench@example.invalid> 1800000000 +0000"
      print "data <<END\nA task\n\nCrank-Task: landed" n "\nEND" (n == 1 ? "\nfrom " from : "")
      print "M 644 inline landed.txt\ndata <<END\n" n "\nEND"
    }
  }' | git fast-import --quiet
  git reset -q --hard
  seq -f "$state/runs/work/done/landed%.0f.${run#*.}" "$1" | xargs mkdir
  git rev-list --reverse "$landed..main" >"$SCRATCH/commits"
  copy_landing "$landed" "$state/runs/work/done/$run/run.json" "$state/runs/work/done/landed%d.${run#*.}/run.json"
  copy_landing "$landed" $state/ledger/landed.json "$state/ledger/landed%d.json"
  copy_landing "$landed" .crank/landed.md .crank/landed%d.md
}

# copy_landing COMMIT FILE PATTERN: writes FILE once for each line of $SCRATCH/commits, with its commit and number.
copy_landing() {
  awk -v old="$1" -v pattern="$3" 'NR == FNR { text = text $0 "\n"; next } {
    copy = text
    gsub(old, $0, copy)
    gsub(/"landed\./, "\"landed" FNR ".", copy)
    gsub(/:"landed"/, ":\"landed" FNR "\"", copy)
    file = sprintf(pattern, FNR)
    printf "%s", copy >file
    close(file)
  }' "$2" "$SCRATCH/commits"
}

bench_digest() {
  enter_new_repository digest 10
  add_landings 20000
  [ "$(crank digest --json | jq '[.landed[].commit] | unique | length')" -eq 20001 ] || fail 'The digest lacks landings.'
  medians 1 --runs 5 'crank digest'
  row_under '`crank digest`, 20,000 landings' "${TIMES[0]}" 2000 ' ms'
}
