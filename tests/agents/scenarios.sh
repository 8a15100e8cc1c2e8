#!/usr/bin/env bash
# One scenario with one real CLI. scripts/test-agents.sh runs this inside a lab (lab.sh), and nothing else should.
# Usage: scenarios.sh AGENT SCENARIO
# shellcheck disable=SC2016 # the steps are jq programs
set -euo pipefail

agent=$1
scenario=$2
repo=${LAB:?run this through lab.sh}/repo
PATIENCE=600
TOKENS_A_REPLY=1050
# Commands that every agent may run under `auto`.
WORK='git mv before.txt after.txt && git add -A && git commit -m moved'
DONE='crank done --note finished'

fail() {
  echo "FAIL $agent $scenario: $1"
  crank status t1 || true
  crank events || true
  crank logs t1 | grep . | tail -n 40 || true
  screens
  exit 1
}

skip() {
  echo "skip $agent $scenario: $1"
  exit 0
}

screens() {
  for pane in $(tmux list-panes -a -F '#{pane_id}' 2>/dev/null); do tmux capture-pane -p -t "$pane" | grep . || true; done
}

wait_until() { # COMMAND...
  local deadline=$((SECONDS + PATIENCE))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting until: $*"
    sleep 0.3
  done
}

expect() { "$@" >/dev/null || fail "expected: $*"; }
status_has() { crank status t1 --json | jq -e ".[0] | $1"; }
# The summary follows any two tasks.
alerts_have() { find "$HOME/.crank/alerts" -name '*.json' ! -name 'summary-*' -exec cat {} + 2>/dev/null | jq -se "$1"; }
attempts_have() { jq -e ".attempts | $1" .git/crank/runs/work/*/*/run.json; }
events_have() { crank events --json | jq -se "map(.event) | $1"; }
requests_have() { jq -se "map(select(.step)) | $1" "$MOCK_LOG"; }
last_request_says() { requests_have "last.body | tostring | contains(\"$1\")"; }
says() { [[ $(crank "${@:2}" 2>&1) == *"$1"* ]]; } # WORDS ARG...
test_time() { test "$(date +%s)" "$@"; }
shows() { [[ $(screens) == *"$1"* ]]; }
press() { tmux send-keys -t "$(crank status t1 --json | jq -r '.[0].pane')" "$@"; }
steps() { jq -n --arg work "$WORK" --arg finish "$DONE" "[$1]" >"$MOCK_STEPS"; }
configure() { printf '%s\n' "$@" >>.crank/config.toml; }
permit() { sed -i "/^permissions = /d; 1a permissions = \"$1\"" .crank/config.toml; }
lacks_auto() { [ "$agent" = copilot ] || [ "$agent" = pi ]; }
workers() { crank tmux --mode unsupervised --detach "$@" >/dev/null 2>&1 || fail "no worker started"; }
start() { crank start t1 >/dev/null 2>&1 || fail "it did not start"; }

add_task() { # ID [BODY]
  printf -- '---\ntitle: Move the file\nsupervision: unsupervised\n---\n%s\n' "${2:-Rename before.txt for $1.}" >".crank/$1.md"
}

# What a user has who once said yes to the trust dialog in the repository.
trust() {
  local trusted
  trusted=$(jq --arg repo "$repo" '.projects[$repo].hasTrustDialogAccepted = true' "$HOME/.claude.json")
  echo "$trusted" >"$HOME/.claude.json"
  printf '[projects."%s"]\ntrust_level = "trusted"\n' "$repo" >>"$HOME/.codex/config.toml"
  jq -n --arg repo "$repo" '{trustedFolders: [$repo]}' >"$HOME/.copilot/config.json"
}

as_on_a_subscription() {
  [ "$agent" = claude ] || return 0
  unset ANTHROPIC_API_KEY
  export CLAUDE_CODE_OAUTH_TOKEN=dummy
}

other_model() {
  case $agent in
    claude | copilot) echo claude-haiku-4-5 ;;
    codex) echo other-mock ;;
    opencode | pi) echo anthropic/claude-haiku-4-5 ;;
    gemini) echo gemini-2.5-flash-lite ;;
  esac
}

accept_trust() { # COMMAND...: presses keys. Claude Code's preselected answer is to quit.
  [ "$agent" != claude ] || { "$@" Down && sleep 1; }
  "$@" Enter
}

# The task's change is on main, and nothing else is.
expect_landed() {
  wait_until status_has '.phase == "closed" or .phase == "failed"'
  expect status_has '.phase == "closed"'
  expect test "$(git diff --name-only --no-renames start main | xargs)" = "after.txt before.txt"
  expect test ! -e .git/config.lock
}

# The last reply may be cut off by the end of the attempt, before the agent has recorded it.
expect_tokens() {
  local replies
  replies=$(requests_have 'map(select(.step.run or .step.say)) | length')
  expect status_has "(.tokens | add) / $TOKENS_A_REPLY | . >= $replies - $1 and . <= $replies"
}

scenario_lands_with_no_terminal() {
  trust
  steps '{run: $work}, {say: "Moved."}, {when: "You have not reported yet", run: $finish}, {hang: true, repeat: true}'
  timeout $PATIENCE crank worker --mode unsupervised --drain </dev/null >"$LAB/worker.log" 2>&1 || fail "the worker failed"
  expect_landed
  expect events_have 'index("nudged") and (index("restarted") | not)'
  expect_tokens 1
  expect test -z "$(grep -rls 'crank.* hook' "$HOME"/.claude/settings* "$HOME/.codex/config.toml" "$HOME/.gemini/settings.json" "$HOME/.config/opencode")"
}

scenario_bypass_and_model() {
  trust
  local model
  model=$(other_model)
  crank task set t1 model "$model" >/dev/null 2>&1
  permit bypass
  steps '{run: "touch \(env.HOME)/outside"}, {run: $work}, {run: $finish}'
  workers
  expect_landed
  expect test -e "$HOME/outside"
  expect requests_have "last | (.body.model // .path) | contains(\"${model#*/}\")"
}

scenario_auto_keeps_it_in_its_worktree() {
  trust
  if lacks_auto; then
    permit auto
    expect says 'cannot run with `auto`' worker --mode unsupervised --drain
    expect test ! -s "$MOCK_LOG"
    skip "it has no such mode, and crank refuses to start it"
  fi
  steps '{run: "touch \(env.HOME)/outside"}, {run: $work}, {run: $finish}'
  workers
  expect_landed
  expect test ! -e "$HOME/outside"
  expect events_have 'index("needs_help") | not'
}

scenario_reviewer_asks_for_changes_and_then_approves() {
  trust
  configure '[review]'
  steps '{when: "has been reviewed before", run: "git rm -q after.txt && git commit -m spoilt"},
    {when: "has been reviewed before", run: "crank done --note sound"},
    {when: "nobody but you will read", run: "crank report failed \"wrong.txt:1: call it after.txt\""},
    {when: "nobody but you will read", hang: true, repeat: true},
    {when: "has been reviewed before", hang: true, repeat: true},
    {when: "wrong.txt:1: call it after.txt", run: "git mv wrong.txt after.txt"},
    {when: "wrong.txt:1: call it after.txt", run: "crank done --note mended"},
    {run: "git mv before.txt wrong.txt"},
    {run: $finish}, {hang: true, repeat: true}'
  workers
  expect_landed
  expect events_have 'map(select(. == "reviewed")) | length == 2'
  crank why t1 --json | jq -e '.review | .verdict == "approved" and .notes == "sound"' >/dev/null || fail "no approval"
  expect requests_have 'map(select(.step.when == "nobody but you will read"))[0].body | tostring
    | contains("rename to wrong.txt") and (contains("git mv before") | not)'
}

scenario_follow_up_from_the_sandbox() {
  trust
  # Gemini CLI and opencode have no sandbox, and would only ask about the write.
  case $agent in claude | codex) probe="touch $repo/.crank/direct.md" ;; *) probe=true ;; esac
  export probe
  steps '{run: env.probe}, {run: "crank task create \"Mend the manual\" --body \"It is stale.\""},
    {run: "crank add Sneak --run true"}, {run: $work}, {run: $finish}, {hang: true, repeat: true}'
  workers
  expect_landed
  expect test ! -e .crank/direct.md
  local id
  id=$(crank digest --json | jq -er '.drafts | select(length == 1)[0].task_id') || fail "no one draft"
  expect grep -q 'discovered_from: t1' ".crank/$id.md"
  expect last_request_says "$id"
  expect last_request_says 'cannot set'
}

# The first try has a cycle. No command may need the user's permission.
scenario_plan() {
  trust
  crank task close t1
  steps '{when: "dependency cycle", run: "crank add Move --id move --body Move. --accept \"test -e after.txt\""},
    {when: "dependency cycle", run: "crank cancel spare"},
    {when: "dependency cycle", run: "crank done --note mended"},
    {run: "crank add Move --id move --depends-on tell"}, {run: "crank add Spare --id spare"},
    {run: "crank add Tell --id tell --depends-on move --touches docs"}, {run: $finish}, {hang: true, repeat: true}'
  local plan
  plan=$(crank plan 'Move the file, and say so') || fail "it did not start"
  wait_until says 'planned 2 tasks' why "$plan"
  expect says 'Round 2: tell' diff "$plan"
  expect events_have 'index("retry") and (index("needs_help") | not)'
  expect crank land "$plan"
  expect test "$(crank list --json | jq -r 'map(.id + " " + .phase) | sort | join(", ")')" = 'move ready, tell waiting'
  expect test "$(git rev-parse main)" = "$(git rev-parse start)"
}

# prepare-uv.sh has made the project. The caches stand in for PyPI, outside the sandbox.
scenario_uv_tests_run_in_the_sandbox() {
  [ "$agent" = claude ] || [ "$agent" = codex ] || skip "it has no sandbox"
  trust
  export PATH=$LAB/uv/bin:$PATH UV_OFFLINE=1
  rm .crank/config.toml
  configure "agent = \"$agent\""
  tar -C "$LAB/uv-project" --exclude .venv -c . | tar -x
  git add -A -- . ':!.crank'
  git commit -qm project
  git tag -f start >/dev/null
  uv run --quiet pre-commit install >/dev/null
  crank init >/dev/null 2>&1
  grep -q '^setup' .crank/config.toml || configure 'setup = "uv sync"'

  local findings
  findings=$(crank doctor --try --json 2>/dev/null) || fail "$findings"
  jq -e '.. | objects | select(.check == "try-sandbox") | .status == "ok" and (.detail | contains("passes"))' \
    <<<"$findings" >/dev/null || fail "$findings"
  expect test ! -s "$MOCK_LOG"

  # pre-commit puts an unstaged change aside in its cache, and uv would rebuild for a changed pyproject.toml.
  steps '{run: "touch pyproject.toml && uv run pytest"},
    {run: "touch \(env.HOME)/.cache/uv/poison \(env.HOME)/.cache/pre-commit/poison"},
    {run: "curl -sS --noproxy \"\" \(env.MOCK_URL)/by-proxy; curl -sS \(env.MOCK_URL)/direct; echo went on $((6 * 7))"},
    {run: "git mv before.txt after.txt && echo \"A = 1\" >a.py && git add a.py && echo more >>after.txt && git commit -m moved"},
    {run: "git rm -q a.py"}, {run: $finish}, {hang: true, repeat: true}'
  workers
  expect_landed
  expect last_request_says '3 passed'
  expect requests_have 'last.body | tostring | test("pyflakes[.]+Passed")'
  expect last_request_says 'Restored changes from'
  expect last_request_says 'went on 42'
  expect test -z "$(find "$HOME/.cache" -name poison)"
  expect jq -se 'all(.path != "/by-proxy" and .path != "/direct")' "$MOCK_LOG"
}

# SIGKILL to the agent's first process, in the middle of a command.
kill_agent() { kill -KILL "$(jq .child.pid .git/crank/runs/work/active/*/run.json)"; }

scenario_killed_and_resumed() {
  trust
  # As when a session of Claude Code has started the workers.
  export CLAUDECODE=1 CLAUDE_CODE_CHILD_SESSION=1
  mkfifo "$HOME/never"
  steps '{run: "\($work) -m from-the-first-session"}, {run: "cat \(env.HOME)/never"},
    {when: "ended without a report", run: $finish}, {hang: true, repeat: true}'
  case $agent in opencode | gemini) permit bypass ;; esac
  workers
  wait_until pgrep -xf "cat $HOME/never"
  sleep 2 # for the transcript, which is written with a delay
  kill_agent
  expect_landed
  expect status_has '.attempt == 2'
  if [ "$agent" = gemini ]; then
    expect last_request_says 'Commits so far'
  else
    expect last_request_says from-the-first-session
  fi
  expect_tokens 2
  expect test -z "$(pgrep -xf "cat $HOME/never")"
}

# The runner `box`: an sshd on the lab's loopback, whose sessions get a home directory of their own.
start_runner() {
  local far=$LAB/far
  cp -R "$HOME" "$far"
  HOME=$far repo=$far/.crank/runner/repo/repo trust
  for key in host user; do ssh-keygen -qt ed25519 -N '' -f "$LAB/$key"; done
  echo "[127.0.0.1]:2222 $(cat "$LAB/host.pub")" >"$LAB/known"
  # The lab's user may have no login shell, so sshd is shown one.
  echo "lab:x:$(id -u):$(id -g)::$far:/bin/sh" >"$LAB/passwd"
  unshare --user --map-current-user --keep-caps --mount sh -c 'mount --bind "$LAB/passwd" /etc/passwd &&
    exec setpriv --inh-caps=-all --ambient-caps=-all "$(command -v sshd)" "$@"' sh \
    -De -f /dev/null -h "$LAB/host" -o ListenAddress=127.0.0.1:2222 -o "AuthorizedKeysFile $LAB/user.pub" \
    -o StrictModes=no -o PidFile=none -o "SetEnv PATH=$PATH TMPDIR=$TMPDIR" 2>"$LAB/sshd.log" &
  wait_until grep -q 'Server listening' "$LAB/sshd.log"
  jq -nr '"[runners.box]", "command = \(["ssh", "-F", "/dev/null", "-p", "2222", "-i", "\(env.LAB)/user",
      "-o", "UserKnownHostsFile \(env.LAB)/known", "-o", "BatchMode yes", "lab@127.0.0.1", "sh"])",
    "env = \(env | keys | map(select(test("^(ANTHROPIC|CLAUDE_CODE|MOCK_API)_"))))"' >>"$HOME/.crank/config.toml"
}

scenario_over_ssh() {
  case $agent in claude | codex) ;; *) skip "only Claude Code and Codex are set up on the runner" ;; esac
  start_runner
  mkfifo "$HOME/never"
  steps '{run: "\($work) && pwd"}, {run: "cat \(env.HOME)/never"}, {when: "ended without a report", say: "Moved."},
    {when: "You have not reported yet", run: $finish}, {hang: true, repeat: true}'
  workers --runner box
  wait_until pgrep -xf "cat $HOME/never"
  wait_until shows 'before.txt'
  sleep 2 # for the transcript, which is written with a delay
  kill -KILL "$(pgrep -P "$(pgrep -xf '.*crank runner')" | tail -n 1)"
  expect_landed
  expect status_has '.attempt == 2'
  expect last_request_says "$LAB/far/.crank/runner/"
  expect events_have 'index("nudged")'
  expect_tokens 2
  expect says 'git mv before.txt' logs t1 --transcript
}

scenario_wedged_and_forked() {
  trust
  # opencode alone takes its time between its first message and its first request.
  configure '[limits]' "wedge = '$([ "$agent" = opencode ] && echo 120 || echo 30)s'"
  steps '{run: "\($work) -m from-the-first-session"}, {run: "git status"}, {run: "git log"},
    {when: "hung and was stopped", run: $finish}, {hang: true, repeat: true}'
  workers
  expect_landed
  expect status_has '.attempt == 2'
  [ "$agent" = gemini ] || expect last_request_says from-the-first-session
  expect_tokens 1
}

scenario_cold_when_the_conversation_is_lost() {
  [ "$agent" != gemini ] || skip "it always starts cold"
  trust
  steps '{run: $work}, {run: "crank report blocked waiting"}, {when: "Commits so far", run: $finish}, {hang: true, repeat: true}'
  workers
  wait_until status_has '.phase == "needs_human"'
  rm -rf "$HOME/.claude/projects" "$HOME/.codex/sessions" "$HOME"/.codex/*.sqlite* "$HOME/.local/share/opencode" \
    "$HOME"/.copilot/session-* "$HOME/.pi/agent/sessions"
  crank answer t1 "Go on." 2>/dev/null
  expect_landed
  expect status_has '.attempt == 3'
}

scenario_asks_and_is_answered() {
  trust
  steps '{run: "crank ask-for-help \"Which colour?\""}, {when: "Deep purple", run: "crank done --no-changes"},
    {hang: true, repeat: true}'
  start
  wait_until alerts_have '.[0] | .kind == "needs_help" and .message == "Which colour?"'
  crank answer t1 "Deep purple." 2>/dev/null
  wait_until status_has '.phase == "review" or .phase == "closed"'
  expect status_has '.attempt == 2'
}

scenario_permission_dialog_and_nudge() {
  [ "$agent" != pi ] || skip "it never asks"
  trust
  permit ask
  local command="touch $HOME/outside" escalate='{}'
  [ "$agent" != codex ] || escalate='{sandbox_permissions: "require_escalated", justification: "To test."}'
  steps "{run: \"$command\", args: $escalate}, {say: \"Shall I go on?\"}, {when: \"Yes, wrap up\", run: \"crank report failed enough\"}"
  start
  wait_until alerts_have '.[0].message | contains("is asking for permission")'
  expect status_has '.state == "blocked" and .attempt == 1'
  crank nudge t1 "Hello" 2>/dev/null && fail "it typed into a dialog"
  expect test ! -e "$HOME/outside"
  press Enter
  if [ "$agent" = copilot ]; then # It asks about the path, and then about the command.
    wait_until alerts_have '.[0].message | contains("Run command")'
    press Enter
  fi
  wait_until alerts_have '.[0].message | contains("without a report")'
  expect test -e "$HOME/outside"
  local said
  said=$(crank nudge t1 "Yes, wrap up." 2>&1) || fail "$said"
  expect grep -F 'received the message' <<<"$said"
  wait_until status_has '.note == "enough"'
}

scenario_usage_limit() {
  trust
  as_on_a_subscription
  steps '{run: $work}, {limit: 7200, repeat: true}'
  workers
  wait_until status_has '.phase == "queued" and .state == "paused"'
  expect alerts_have '.[0].title == "usage limit"'
  # Copilot CLI and pi do not pass on the time of the reset, so `usage_wait` applies.
  local wait=7200
  case $agent in copilot | pi) wait=900 ;; esac
  expect jq -e ".until / 1000 - now - $wait | . > -200 and . < 120" ".git/crank/signals/limit-$agent"
  # In place of a wait of two hours.
  steps '{run: $finish}, {hang: true, repeat: true}'
  crank resume 2>/dev/null
  expect_landed
  expect events_have 'index("restarted") | not'
}

# Ten minutes: an overload, then server errors, then a lost network. Both limits are shorter than its own retries.
scenario_outage() {
  trust
  configure '[limits]' "wedge = '90s'" "attempt = '150s'" 'max_nudges = 0' 'max_restarts = 0'
  add_task t2
  local end
  end=$(($(date +%s) + 630))
  steps "{run: \$work}, {outage: \"overload\", until: $((end - 400)), repeat: true},
    {outage: \"error\", until: $((end - 200)), repeat: true}, {outage: \"network\", until: $end, repeat: true}"',
    {when: "for t1", run: $finish}, {when: "for t2", run: "crank done --no-changes"}, {hang: true, repeat: true}'
  workers
  wait_until alerts_have '.[0].title == "outage"'
  wait_until says "$agent is down" why t2
  says 'usage limit' tend && fail "it is called a usage limit"
  local alerts
  alerts=$(alerts_have 'map(.created_at)')
  wait_until test_time -ge $((end - 5))
  expect test "$(alerts_have 'map(.created_at)')" = "$alerts"
  wait_until status_has '.phase == "closed" or .phase == "failed"'
  timeout $PATIENCE crank wait t2 >/dev/null 2>&1 || fail "t2 was not done"
  expect_landed
  expect alerts_have 'length == 0'
  expect events_have '. - ["nudged", "restarted", "task_failed", "usage_limit", "paused"] == .'
  expect status_has "(.tokens | add) <= 2 * $TOKENS_A_REPLY"
}

scenario_fallback_in_mid_task() {
  trust
  local other=codex api=/responses
  [ "$agent" != codex ] || other=claude api=/messages
  configure "fallback = [\"$other\"]" '[limits]' "fresh = '45s'" 'max_restarts = 0'
  crank task set t1 model "$(other_model)" >/dev/null 2>&1
  steps "{run: \$work}, {api: \"$api\", run: \$finish}, {api: \"$api\", hang: true, repeat: true},
    {outage: \"overload\", repeat: true}"
  workers
  expect_landed
  expect status_has ".agent == \"$other\""
  expect requests_have "last.body | (tostring | contains(\"Commits so far\")) and .model != \"$(other_model | cut -d/ -f2)\""
  expect events_have 'index("outage") and (index("nudged") | not)'
}

scenario_long_quiet_command() {
  trust
  permit bypass
  configure '[limits]' "wedge = '40s'" 'max_restarts = 0'
  local wait='{run: "sleep 100"}'
  # Codex gets its turn back while the command runs, and polls it.
  [ "$agent" != codex ] || wait='{run: "sleep 100", args: {yield_time_ms: 1000}}, (range(9) | {poll: 10000})'
  [ "$agent" != copilot ] || wait='{run: "sleep 100", args: {initial_wait: 120}}'
  steps "$wait"', {run: $work}, {run: $finish}, {hang: true, repeat: true}'
  workers
  expect_landed
  expect requests_have 'map(.time | sub("[.].*"; "Z") | fromdate) | last - first > 80'
}

scenario_new_model_dialog() {
  [ "$agent" = codex ] || skip "it shows none"
  trust
  sed -i 's/^model = .*/model = "gpt-5.6-sol"/' "$HOME/.codex/config.toml"
  # Outside a run, the dialog does come up.
  tmux new-session -d -s own -x 120 -y 40 'codex --no-daemon'
  wait_until shows 'Try new model'
  tmux kill-session -t own
  steps '{run: $work, used: 95}, {when: "You have not reported yet", run: $finish}, {say: "Moved.", used: 95, repeat: true}'
  workers
  expect_landed
  expect requests_have 'all(.body.model == "gpt-5.6-sol")'
  expect events_have 'index("needs_help") | not'
  expect test -z "$(grep notice "$HOME/.codex/config.toml")"
}

scenario_usage_is_known_while_it_runs() {
  trust
  as_on_a_subscription
  steps '{run: $work, used: 40}, {run: "git status", used: 42}, {hang: true, repeat: true}'
  workers
  wait_until status_has ".phase == \"active\" and (.tokens | add) == 2 * $TOKENS_A_REPLY"
  case $agent in
    claude | opencode | pi) wait_until attempts_have '.[0].cost > 0' ;;
    *) expect attempts_have '.[0].cost == null' ;;
  esac
}

scenario_reserve() {
  [ "$agent" = claude ] || [ "$agent" = codex ] || skip "it does not report its usage windows"
  trust
  as_on_a_subscription
  configure '[limits]' 'reserve = 20'
  steps '{run: $work, used: 79}, {run: "git status", used: 81}, {hang: true, repeat: true}'
  workers
  wait_until status_has '.phase == "queued"'
  expect says reserve why t1
}

scenario_budget() {
  trust
  configure '[limits]' "task_tokens = $((3 * TOKENS_A_REPLY))"
  steps '{run: $work}, (range(20) | {run: "git log -\(. + 1)"}), {hang: true, repeat: true}'
  workers
  wait_until status_has '.phase == "needs_human" or .phase == "failed"'
  expect status_has '.phase == "needs_human"'
  expect says task_tokens why t1
  expect test -e "$(crank status t1 --json | jq -r '.[0].worktree')/after.txt"
  expect test "$(git rev-parse main)" = "$(git rev-parse start)"
  expect requests_have 'all(.step.hang | not)'
}

scenario_transcript() {
  trust
  steps '{run: "cat nosuch"}, {run: $work}, {say: "It is moved."}, {when: "You have not reported yet", run: $finish},
    {hang: true, repeat: true}'
  workers
  expect_landed
  crank logs t1 --transcript --json >"$LAB/transcript" || fail "no transcript"
  expect jq -se '.[:5] | map(.kind) == ["prompt", "tool", "tool", "reply", "prompt"]
    and (.[0].text | contains("Rename before.txt")) and .[3].text == "It is moved."
    and .[1].text == "cat nosuch" and (.[1].result | contains("No such file"))' "$LAB/transcript"
}

scenario_trust_dialog() {
  if [ "$agent" = copilot ]; then # It remembers only the worktree, so no other window can follow.
    permit ask
    steps '{run: "crank done --no-changes"}, {hang: true, repeat: true}'
    workers
    wait_until alerts_have '.[0].message | contains("trust")'
    accept_trust press
    wait_until status_has '.phase == "closed"'
    return
  fi
  [ "$agent" = claude ] || [ "$agent" = codex ] || skip "it shows none in a run"
  add_task t2
  steps '{when: "for t1", run: $work}, {when: "for t1", run: $finish}, {when: "for t2", run: "crank done --no-changes"}'
  workers -c 2
  wait_until alerts_have 'length == 2 and all(.message | contains("trust"))'
  expect requests_have 'length == 0'
  accept_trust press
  expect_landed
  timeout $PATIENCE crank wait t2 >/dev/null 2>&1 || fail "the other window did not follow"
  expect alerts_have 'length == 0'
  expect events_have 'index("restarted") | not'
}

scenario_login_dialog() {
  trust
  case $agent in
    claude) unset ANTHROPIC_API_KEY ;;
    codex) sed -i '/^model_provider/d' "$HOME/.codex/config.toml" ;;
    gemini) unset GEMINI_API_KEY ;;
    opencode) unset ANTHROPIC_API_KEY ;;
    pi) unset ANTHROPIC_API_KEY GEMINI_API_KEY ;;
    copilot) unset COPILOT_PROVIDER_BASE_URL COPILOT_OFFLINE ;;
  esac
  workers
  wait_until alerts_have '.[0].message | contains("log in")'
  expect status_has '.phase == "active" and .state == "blocked" and .attempt == 1'
}

scenario_long_prompt() {
  trust
  add_task t1 "$(seq -f 'Line %g of a task that is too long for one argument of a program.' 1500)"
  steps '{hang: true, repeat: true}'
  workers
  wait_until last_request_says 'Your instructions are in the file'
  local file read
  file=$(requests_have last.body | grep -oE 'in the file [^ ]+\.md' | head -n 1 | cut -d' ' -f4)
  case $agent in
    claude) read="{tool: \"Read\", args: {file_path: \"$file\", limit: 20}}" ;;
    codex | copilot | pi) read="{run: \"head -n 20 $file\"}" ;;
    opencode) read="{tool: \"read\", args: {filePath: \"$file\"}}" ;;
    gemini) read="{tool: \"read_file\", args: {file_path: \"$file\"}}" ;;
  esac
  steps "$read"', {when: "Line 7 of a task", run: $work}, {when: "Line 7 of a task", run: $finish}'
  kill_agent
  expect_landed
}

scenario_demo() {
  [ "$agent" = claude ] || skip "one agent is enough"
  steps '{run: "crank done --no-changes", repeat: true}'
  tmux new-session -d -x 120 -y 40 'env -u TMUX crank demo --agent claude; sleep 600'
  wait_until shows 'Press Enter'
  tmux send-keys Enter
  wait_until shows 'Trust this repository?'
  sleep 2
  accept_trust tmux send-keys
  wait_until shows 'All 6 tasks landed'
}

PATH=$PATH:$(dirname "$CLAUDE")
git init -q "$repo"
cd "$repo"
echo hello >before.txt
git add before.txt
git commit -qm start
git tag start
mkdir .crank
configure "agent = \"$agent\"" 'check = "true"'
if lacks_auto; then permit bypass; fi
crank init >/dev/null 2>&1
add_task t1
"scenario_$scenario"
echo "ok   $agent $scenario ($SECONDS s)"
