# shellcheck shell=bash disable=SC2034
# A pnpm workspace with husky, lint-staged and commitlint.

# shellcheck source=tests/projects/languages/node.sh
. "$PARTS/languages/node.sh"

SETUP_WORDS='pnpm install'

need_tools() {
  need_npm_tool pnpm pnpm 12.31.0
}

make_project() {
  write_packages 'workspace:*'
  write pnpm-workspace.yaml <<<'packages: ["packages/*"]'
  write package.json <<'END'
{
  "name": "shop",
  "private": true,
  "scripts": {"prepare": "husky", "test": "pnpm --recursive test"},
  "lint-staged": {"*.js": "node trim.mjs"},
  "commitlint": {"extends": ["@commitlint/config-conventional"]}
}
END
  write trim.mjs <<'END'
import fs from 'node:fs';
for (const file of process.argv.slice(2)) {
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/ +$/gm, ''));
}
END
  write .husky/pre-commit <<<'pnpm exec lint-staged'
  # shellcheck disable=SC2016
  write .husky/commit-msg <<<'pnpm exec commitlint --edit "$1"'
  pnpm add --workspace-root --save-dev --save-exact husky@9.1.7 lint-staged@16.4.0 \
    @commitlint/cli@19.8.1 @commitlint/config-conventional@19.8.1
  pnpm run prepare
}

run_tests() {
  pnpm test
}

assert_hooks_ran() {
  assert_no_trailing_space
  assert_equal "the agent's own subject, in place of the title" "$(git log -1 --format=%s)" 'feat: add triple'
  pnpm exec commitlint --from "$(git rev-list --max-parents=0 HEAD)"
}
