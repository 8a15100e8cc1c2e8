#!/usr/bin/env bash
# Type-checks crank for Apple silicon from any machine, and lints the GitHub workflow.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh

target=aarch64-apple-darwin
rust_version=1.96.0
tools=${XDG_CACHE_HOME:-$HOME/.cache}/crank/platform-tools-$rust_version

if command -v micromamba >/dev/null; then
  if [ ! -x "$tools/bin/actionlint" ]; then
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
      "rust=$rust_version" "rust-std-$target=$rust_version" actionlint
  fi
  PATH=$tools/bin:$PATH
else
  need_rust
  rustup target add "$target" || fail "Rust's $target target is missing." "Install rustup or micromamba, then run this again."
  need actionlint
fi

# The picker's allocator is C, which a type check does not need: this skips its build script.
cargo clippy --locked --target "$target" --target-dir target/macos --all-features \
  --config "target.$target.mimalloc.rustc-link-lib=[]" -- -D warnings
actionlint
