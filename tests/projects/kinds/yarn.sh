# shellcheck shell=bash disable=SC2034
# A workspace of Yarn 1.

# shellcheck source=tests/projects/languages/node.sh
. "$PARTS/languages/node.sh"

SETUP_WORDS='yarn install --frozen-lockfile'

need_tools() {
  need_npm_tool yarn yarn 1.22.22
  # Yarn has a default registry of its own, and npm's is the one that is known to answer.
  YARN_REGISTRY=$(npm config get registry)
  export YARN_REGISTRY
}

make_project() {
  write_packages '*'
  write_workspace
  yarn install
}

run_tests() {
  yarn workspace @shop/shop test
}
