# shellcheck shell=bash disable=SC2154 # chaos.sh sets root, tasks, seed, queues and check_seconds.
# The scratch world of one queue: its repository, HOME and tmux server.

WARM_CONFIG='keep = ["cache"]
setup = "mkdir -p cache"
setup_inputs = ["shared-0"]
services = "sleep 600 &"'
BATCH_CONFIG='check_slots = 1
[land]
batch = 4'

# Every other queue passes its worktrees from task to task, and has a service.
is_warm() { [ $(((seed + queues) % 2)) = 1 ]; }

# Of every three queues, one has a reviewer, so that work is checked before it joins the merge queue, and one has batches.
is_reviewed() { [ $(((seed + queues) % 3)) = 0 ]; }
is_batched() { [ $(((seed + queues) % 3)) = 1 ]; }

# inside COMMAND...: in the repository, with the world's environment and no other.
inside() {
  (cd "$world/repo" && exec env -i PATH="$world/bin:$CHAOS_BIN:/usr/bin:/bin" HOME="$world/home" TMUX_TMPDIR="$world" \
    SHELL=/bin/sh TERM=xterm LC_ALL=C GIT_CONFIG_NOSYSTEM=1 CHAOS_GIT="$real_git" CHAOS_ROOT="$root" \
    CHAOS_WORLD="$world/" CHAOS_CHECK="$check_seconds" "$@")
}

# The script's own git, which is never a victim.
user_git() { inside "$real_git" "$@"; }

# our_processes WORDS: the ids of the processes that have this world's mark in their environment,
# and WORDS in their command line.
our_processes() {
  local table with_environment=e
  [ "$(uname)" != Darwin ] || with_environment=-E
  table=$(ps "$with_environment" -A -ww -o pid= -o command=)
  awk -v mark=" CHAOS_WORLD=$world/" -v words="${1:- }" 'index($0, mark) && index($0, words) { print $1 }' <<<"$table"
}

write_task() {
  local number=$1 needs='' shares='' accept=''
  [ "$number" -le 4 ] || [ $((RANDOM % 3)) != 0 ] || needs=t$((1 + RANDOM % (number - 1)))
  # Tasks that append to the same file conflict.
  [ $((RANDOM % 3)) != 0 ] || shares=shared-$((RANDOM % 2))
  [ $((RANDOM % 3)) != 0 ] || accept="test -e work/t$number"
  printf -- '---\ntitle: Task %s\nsupervision: unsupervised\ndepends_on: [%s]\naccept: %s\n---\n' \
    "$number" "$needs" "$accept" >"$world/repo/.crank/t$number.md"
  echo "needs='$needs' shares='$shares' commits=$((RANDOM % 2)) pause=0.$((RANDOM % 4)) sloppy=$((RANDOM % 4 == 0))" \
    "broken=$((RANDOM % 6 == 0))" \
    >"$world/plans/t$number"
}

make_world() {
  local number file
  world=$1
  real_git=$(command -v git)
  mkdir -p "$world"/{bin,home,orders,plans,victims,writers,repo/.crank}
  cp scripts/chaos/git.sh "$world/bin/git"
  cp scripts/chaos/agent.sh "$world/agent"
  cp scripts/chaos/check.sh "$world/check"
  ln -s "$(command -v tmux)" "$world/bin/tmux"
  : >"$world/written"
  : >"$world/violations"
  printf '[user]\nname = Chaos\nemail = chaos@example.invalid\n' >"$world/home/.gitconfig"
  cat >"$world/repo/.crank/config.toml" <<CONFIG
base = "main"
agent = "scripted"
keep_awake = false
check = "$world/check"
$(if is_warm; then echo "$WARM_CONFIG"; fi)
$(if is_reviewed; then echo "[review]"; fi)
[limits]
max_restarts = 1000
poll = "1s"
$(if is_batched; then echo "$BATCH_CONFIG"; fi)
[agents.scripted]
command = ["$world/agent", "{prompt_file}"]
CONFIG
  printf '%s\n' cache notes >"$world/repo/.gitignore"
  for file in shared-0 shared-1 edited staged; do echo start >"$world/repo/$file"; done
  for ((number = 1; number <= tasks; number++)); do write_task $number; done
  user_git init --quiet --initial-branch=main
  # A tracked task file closes inside the commit and an untracked one in place, so there are both.
  user_git add -- . ':!.crank/t*[13579].md'
  user_git commit --quiet --message=start
  for file in edited staged untracked; do echo "the user's" >"$world/repo/$file"; done
  user_git add staged
  inside crank init >>"$world/log" 2>&1
}

end_world() {
  [ -d "${world:-}/repo" ] || return 0
  inside crank stop --now >/dev/null 2>&1 || true
  inside tmux kill-server 2>/dev/null || true
  # shellcheck disable=SC2046 # A list of process ids.
  kill -KILL $(our_processes '') 2>/dev/null || true
}
