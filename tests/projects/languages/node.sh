# shellcheck shell=bash
# A workspace of two packages. The tests of `shop` reach `total` through the link to `prices`.

# write_packages RANGE: the version range by which this package manager links to a member.
write_packages() {
  printf '%s\n' node_modules/ .yarn/ '.pnp.*' >.gitignore
  write packages/prices/package.json <<<'{"name": "@shop/prices", "version": "1.0.0", "private": true}'
  write packages/prices/index.js <<<'exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);'
  write packages/shop/package.json <<END
{
  "name": "@shop/shop",
  "version": "1.0.0",
  "private": true,
  "scripts": {"test": "node --test"},
  "dependencies": {"@shop/prices": "$1", "is-number": "7.0.0"}
}
END
  write packages/shop/total.test.js <<'END'
const assert = require('node:assert');
const total = require('@shop/prices').total([1, 2]);
assert(require('is-number')(total) && total === 3, 'wrong total');
END
}

write_workspace() {
  write package.json <<<'{"name": "shop", "private": true, "workspaces": ["packages/*"]}'
}

add_function() {
  write "packages/prices/$1.js" <<<"module.exports = (price) => price * $2; "
  write "packages/shop/$1.test.js" <<<"require('node:assert').equal(require('@shop/prices/$1')(1), $2);"
}

break_total() {
  write packages/prices/index.js <<<'exports.total = () => 0;'
}
