#!/usr/bin/env bash
# Records the README's animation: real crank in real tmux, on the demo project, with a script in place of the agent.
# Usage: record.sh [DIR]    (the directory of the binaries; by default they are built)
set -euo pipefail
bin=${1:+$(cd "$1" && pwd)}
cd "$(dirname "$0")/.."
. scripts/needs.sh

need tmux
need termtosvg
if [ -z "$bin" ]; then
  need_rust
  cargo build --locked
  bin=$PWD/target/debug
fi
source_dir=$PWD
scratch=$(mktemp -d)
export HOME=$scratch PATH=$bin:$PATH TMUX_TMPDIR=$scratch LANG=C.UTF-8 DEMO_PACE=1
unset TMUX TMUX_PANE CRANK_HOME CRANK_ALERTS_DIR

# The outer server plays the user's terminal, so that keys reach popups too.
terminal() { tmux -L outer -f /dev/null "$@"; }

clean_up() {
  crank -C "$scratch/tally" stop --now 2>/dev/null || true
  tmux kill-server 2>/dev/null || true
  terminal kill-server 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT

make_project() {
  cp -R "$source_dir/demo/project" "$scratch/tally"
  cp -R "$source_dir/demo/tasks" "$scratch/tally/.crank"
  cd "$scratch/tally"
  cat >"$scratch/agent" <<'END'
sleep 1
grep -q 'Count bytes' "$1" || exec crank ask-for-help 'Should it count bytes or characters?'
printf '%s\n' '# The size in bytes.' "wc -c | tr -d ' '" >commands/size.sh
echo '[ "$(echo abc | sh tally.sh size)" = 4 ]' >tests/size.sh
crank done --note 'It counts bytes, and has a test.'
END
  cat >.crank/size.md <<'END'
---
title: Add a command that prints the size
priority: 5
---
`sh tally.sh size` prints the size of its input. Add a test.
END
  cat >.crank/config.toml <<END
base = "main"
check = "sh check.sh"
agent = "script"
keep_awake = false
agents.script.command = ["sh", "$scratch/agent", "{prompt_file}"]
END
  git config --global user.name 'crank demo'
  git config --global user.email demo@crank.invalid
  git init --quiet --initial-branch=main
  git add --all
  git commit --quiet --message='Start tally'
  cat >"$HOME/.tmux.conf" <<END
set -g default-command "PS1='\$ ' exec sh -i"
set -g status-right '#{crank_status}'
set -g status-interval 1
run-shell '$source_dir/crank.tmux'
END
}

# await TEXT SECONDS: waits until the screen shows the text, and then leaves the viewer time to read.
await() {
  local deadline=$((SECONDS + 60))
  until terminal capture-pane -p | grep -qF -- "$1"; do
    [ $SECONDS -lt $deadline ] || fail "The screen never showed: $1" "$(terminal capture-pane -p)"
    sleep 0.1
  done
  sleep "$2"
}

await_no_popup() {
  while terminal capture-pane -p | grep -qF '┌'; do sleep 0.1; done
  sleep 0.5
}

press() { terminal send-keys "$@"; }

type_line() {
  local word
  for word in $1; do
    press -l -- "$word "
    sleep 0.12
  done
  press Enter
}

make_project
terminal -u new-session -d -x 88 -y 24 \
  "unset TMUX; termtosvg '$scratch/demo.svg' -g 88x23 -t base16_default_dark -m 100 -M 2500 -c 'tmux -u new-session -s tally'"
await '[tally]' 0.5
type_line 'crank list'
await 'prints the size' 2
press C-b T
await 'enter pick' 2
press Enter
await 'a answer' 2
press a
await 'enter send' 0.5
type_line 'Count bytes.'
await 'l land' 1.5
press v
await 'Reasons for review' 1.5
press G
await 'wc -c' 2
press l
await 'Land size?' 0.7
press y
await 'Landed size' 0
await_no_popup
press clear Enter
type_line 'crank tmux --mode unsupervised -c 3 --detach'
await 'crank-tally' 0.5
press C-b G
await 'Finished (7)' 1.5
press q
await_no_popup
type_line 'git --no-pager log --oneline'
await 'Start tally' 2.5
tmux detach-client -s tally
while terminal has-session 2>/dev/null; do sleep 0.1; done
cp "$scratch/demo.svg" "$source_dir/docs/images/demo.svg"
