#!/usr/bin/env bash
# Runs every test and linter, installing what is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh

need_rust
need_cargo_tool fmt rustfmt
need_cargo_tool clippy clippy
need git
need tmux
need gh "$(command -v pacman >/dev/null && echo github-cli || echo gh)"
need ps procps
need git-lfs
need git-crypt
need python3
[ "$(uname)" != Linux ] || need strace
[ "$(uname)" != Linux ] || need bwrap bubblewrap
if [ "$(uname)" = Linux ]; then
  PATH=$PATH:/usr/sbin
  need sshd openssh-server
  need ssh openssh-client
  need ip iproute2
  need nsenter util-linux
fi
need perl
need curl
need jq
need fish
need zsh
need shellcheck
# The plugin's install test uses the real TPM: the checkout that TPM_DIR names, Debian's, or a clone.
if [ -z "${TPM_DIR:-}" ] && [ ! -e /usr/share/tmux-plugin-manager/tpm ]; then
  if ! { command -v apt-get >/dev/null && install_package tmux-plugin-manager; }; then
    export TPM_DIR=$PWD/target/tpm
    [ -e "$TPM_DIR/tpm" ] ||
      git clone --quiet --depth 1 --branch v3.1.0 https://github.com/tmux-plugins/tpm "$TPM_DIR" ||
      fail "TPM is missing." "Set TPM_DIR to a checkout of TPM, then run this again."
  fi
fi

cargo fmt --check
cargo clippy --locked --all-targets --all-features -- -D warnings
git ls-files -z --cached --others --exclude-standard '*.sh' '*.tmux' .ci/run | xargs -0 shellcheck -x
scripts/lint-js.sh
# Tests spend much of their time in waiting for other processes.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(getconf _NPROCESSORS_ONLN)))} cargo test --locked --all-features
