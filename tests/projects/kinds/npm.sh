# shellcheck shell=bash disable=SC2034
# An npm workspace with no lock file, and no test script at its top.

# shellcheck source=tests/projects/languages/node.sh
. "$PARTS/languages/node.sh"

SETUP_WORDS='npm install'

need_tools() {
  need_node
}

make_project() {
  write_packages '*'
  write_workspace
  npm install --no-package-lock
}

run_tests() {
  npm test --workspace packages/shop
}
