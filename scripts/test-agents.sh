#!/usr/bin/env bash
# Runs crank with the real agent CLIs, against a scripted model in a network of loopback alone.
# Usage: test-agents.sh [AGENT]... [SCENARIO]...   (default: all of each; docs/agents.md lists them)
# Linux only. The CLIs, 1.6 GB, are installed into $CRANK_AGENT_CLIS, by default under /var/tmp.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh

all_agents="claude codex opencode gemini copilot pi"
all_scenarios=$(sed -n 's/^scenario_\([a-z_]*\)() {$/\1/p' tests/agents/scenarios.sh | xargs)
agents='' scenarios=''
for word in "$@"; do
  case " $all_agents " in *" $word "*) agents+=" $word" && continue ;; esac
  case " $all_scenarios " in *" $word "*) scenarios+=" $word" && continue ;; esac
  fail "unknown agent or scenario: $word" "Use any of: $all_agents $all_scenarios"
done

[ "$(uname)" = Linux ] || fail "This needs Linux, for its network namespaces."
need_rust
need git
need tmux
need jq
need node nodejs
need npm
need ip iproute2
need unshare util-linux
need bwrap bubblewrap
need socat
need curl
PATH=$PATH:/usr/sbin
need sshd openssh-server
need ssh openssh-client
need python3 python3-pip

if [ "$(node -p 'parseInt(process.versions.node)')" -lt 22 ]; then
  case "$agents " in *" pi "*) fail "pi needs Node 22.19 or later." "Put that first on PATH." ;; esac
  [ -n "$agents" ] || echo "skip pi: it needs Node 22.19 or later"
  all_agents=${all_agents% pi}
fi

# Outside the home directory, which the lab's user may be unable to read.
clis=${CRANK_AGENT_CLIS:-/var/tmp/crank-agent-clis-$(id -u)}
# Claude Code and Codex are also the fallbacks.
# shellcheck disable=SC2086 # a list of words
tests/agents/install.sh "$clis" claude codex ${agents:-$all_agents}
cargo build --locked --bins
programs=$(mktemp -d)
trap 'rm -rf "$programs"' EXIT
chmod 755 "$programs"
find "${CARGO_TARGET_DIR:-target}/debug" -maxdepth 1 -type f -name 'crank*' -perm -u+x -exec install -m 755 {} "$programs" \;

status=0
for agent in ${agents:-$all_agents}; do
  for scenario in ${scenarios:-$all_scenarios}; do
    prepare=''
    case $agent:$scenario in claude:uv_* | codex:uv_*) prepare=$PWD/tests/agents/prepare-uv.sh ;; esac
    LAB_PREPARE=$prepare LAB_PATH=$programs tests/agents/lab.sh "$clis" bin/scenarios.sh "$agent" "$scenario" || status=1
  done
done
exit $status
