# shellcheck shell=bash disable=SC2034
# A Bun workspace.

# shellcheck source=tests/projects/languages/node.sh
. "$PARTS/languages/node.sh"

SETUP_WORDS='bun install'

need_tools() {
  need_npm_tool bun bun 1.5.0
}

make_project() {
  write_packages 'workspace:*'
  write_workspace
  bun install
}

run_tests() {
  bun run --cwd packages/shop test
}
