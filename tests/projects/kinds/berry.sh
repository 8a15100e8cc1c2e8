# shellcheck shell=bash disable=SC2034
# A workspace of Yarn 4, with Plug'n'Play in place of node_modules.

# shellcheck source=tests/projects/languages/node.sh
. "$PARTS/languages/node.sh"

SETUP_WORDS='yarn install --immutable'

need_tools() {
  need_npm_tool yarn @yarnpkg/cli-dist 4.19.0
  # Yarn does not read npm's settings.
  YARN_NPM_REGISTRY_SERVER=$(npm config get registry)
  export YARN_NPM_REGISTRY_SERVER YARN_ENABLE_TELEMETRY=0
}

make_project() {
  write_packages 'workspace:*'
  write_workspace
  yarn install
}

run_tests() {
  yarn workspace @shop/shop test
}
