#!/usr/bin/env bash
# Lints and type-checks the JavaScript: opencode's plugin, pi's extension and the scripted model.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/needs.sh

need node nodejs
need npm

tools=${CARGO_TARGET_DIR:-target}/js-tools
mkdir -p "$tools"
npm install --prefix "$tools" --prefer-offline --save-exact --no-audit --no-fund --loglevel=error \
  oxlint@1.99.0 typescript@5.9.3 @types/node@20.19.43 >&2

sources=(src/agent/*.mjs tests/agents/*.mjs)
"$tools/node_modules/.bin/oxlint" --deny-warnings "${sources[@]}"
"$tools/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --module nodenext \
  --typeRoots "$tools/node_modules/@types" --types node "${sources[@]}"
