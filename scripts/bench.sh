#!/usr/bin/env bash
# Measures crank beside what it is compared with, and prints the figures of docs/limits.md.
# It works under a throwaway HOME with its own tmux servers. Times are hyperfine's wall-clock medians with warm
# caches, less the start of the shell where a command needs one. A machine's pace varies, so a ratio within a tenth
# of its target is level with it.
set -euo pipefail

SECTIONS='throughput failures flakes conflicts batch warmtask warmstart task fleet queue digest start idle ssh runners'
USAGE="usage: scripts/bench.sh [--bin-dir DIR] [SECTION...]
sections: $SECTIONS (default: all)
--bin-dir DIR measures the binaries in DIR instead of building them"

# shellcheck source=scripts/options.sh
. "$(dirname "$0")/options.sh"
read_options "$USAGE" "$SECTIONS" "$@"

cd "$(dirname "$0")/.."
SOURCE=$PWD
. scripts/needs.sh
. scripts/bench/measure.sh
. scripts/bench/fixtures.sh
. scripts/bench/queue.sh
. scripts/bench/workers.sh
. scripts/bench/throughput.sh
. scripts/bench/warm.sh
. scripts/bench/runners.sh

need git
need tmux
need hyperfine
need jq
need ps procps
[[ $chosen != *warmtask* ]] || need_rust
if [ -z "$bin" ]; then
  need_rust
  cargo build --locked --profile dist --target-dir target
  bin=$SOURCE/target/dist
fi

# Not under TMPDIR, which on macOS is too long for a socket's path.
SCRATCH=$(mktemp -d /tmp/crank-bench.XXXXXX)
unset TMUX TMUX_PANE XDG_CONFIG_HOME CARGO_TARGET_DIR "${!CRANK_@}" "${!GIT_@}"
# The toolchain and the downloaded crates stay those of the real HOME.
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
export HOME=$SCRATCH/home TMUX_TMPDIR=$SCRATCH PATH=$SCRATCH/bin:$PATH SHELL=/bin/sh GIT_CONFIG_NOSYSTEM=1
trap 'end_tmux; cd /; rm -rf "$SCRATCH"' EXIT
mkdir "$HOME" "$SCRATCH/bin"
# Copies, as an install makes: a build that runs meanwhile cannot change them.
cp "$bin"/crank{,-claim,-pick,-alert,-alerts-popup} "$SCRATCH/bin"
# Workers still start a program to hold off sleep, but not one that talks to the machine's own service.
printf '%s\n' '#!/bin/sh' 'exec cat' >"$SCRATCH/bin/systemd-inhibit"
chmod +x "$SCRATCH/bin/systemd-inhibit"
git config --global user.name bench
git config --global user.email bench@example.invalid

echo "$(crank --version), $(git --version), $(tmux -V), $(hyperfine --version)"
echo "$(uname -sm), $(getconf _NPROCESSORS_ONLN) cores, load average $(load) at the start"
printf '\n%s\n%s\n' '| Work | crank | Beside | Its time | Ratio | Target | Met |' '|---|--:|---|--:|--:|---|---|'
for section in $chosen; do
  cd "$SCRATCH"
  "bench_$section"
  end_tmux
done
printf '\n%s\n' "$SECONDS s in all, load average $(load) at the end"
