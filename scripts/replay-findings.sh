#!/usr/bin/env bash
# Replays a repository's last 200 commits through the findings, and prints each hold.
# It follows first parents, and compares each commit with its own. Nothing is built or run, and every
# hold counts, even a correct one. The figures in docs/limits.md are from these commits, each with the check that
# `crank init` proposes or else the project's usual test command. One of gson's holds is for a file that the
# replayed copy lacked, and the rule that was tuned on pyenv is the one for heredocs.
#   encode/httpx        ae1b9f66  python -m pytest         pallets/click      2c8cd3ac  uv run python -m pytest
#   fastify/fastify     83e69762  npm test                 expressjs/express  a3714473  npm test
#   honojs/hono         28a9c128  bun run test             colinhacks/zod     e516c3ba  pnpm test
#   BurntSushi/ripgrep  3fce3b5b  cargo test --workspace   sharkdp/fd         ee20f426  cargo test
#   gin-gonic/gin       dcaa4296  make test                spf13/cobra        adbc8813  make test
#   jhy/jsoup           46b62086  mvn test                 google/gson        9835b6f9  mvn test
#   sinatra/sinatra     cb22afd7  bundle exec rake test    rack/rack          8bf4eb07  bundle exec rake test
#   pyenv/pyenv         bec9a562  make test                rbenv/rbenv        23c30416  test/run
set -euo pipefail

USAGE="usage: scripts/replay-findings.sh REPO [CHECK]
REPO is the top of a repository on disk, which is only read. CHECK is its check command, which is never run."

case ${1:-} in -h | --help) echo "$USAGE" && exit ;; esac
if [ $# -lt 1 ] || [ $# -gt 2 ] || [ ! -d "$1" ]; then
  echo "$USAGE" >&2
  exit 2
fi
REPLAY_REPO=$(CDPATH='' cd -- "$1" && pwd)
export REPLAY_REPO REPLAY_CHECK=${2:-}

cd "$(dirname "$0")/.."
. scripts/needs.sh
need_rust
need git
cargo test --quiet --locked --all-features --test integration findings::replay -- --ignored --nocapture
