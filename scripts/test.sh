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
need ps procps
need git-lfs
need perl
need fish
need zsh
need shellcheck

cargo fmt --check
cargo clippy --locked --all-targets --all-features -- -D warnings
git ls-files -z --cached --others --exclude-standard '*.sh' '*.tmux' .ci/run | xargs -0 shellcheck -x
cargo test --locked --all-features
