# shellcheck shell=bash
# A package in a src layout, which its tests can import only once it is installed.

# write_package: pyproject.toml ends with standard input.
write_package() {
  printf '%s\n' .venv/ __pycache__/ '*.egg-info/' >.gitignore
  printf '%s\n' '[project]' 'name = "shop"' 'version = "1.0.0"' 'requires-python = ">=3.10"' \
    'dependencies = ["six"]' >pyproject.toml
  cat >>pyproject.toml
  write src/shop/__init__.py <<'END'
import six


def total(prices):
    return six.moves.reduce(int.__add__, prices, 0)
END
  write tests/test_total.py <<'END'
from shop import total


def test_total():
    assert total([1, 2]) == 3, "wrong total"
END
}

add_function() {
  printf '%s\n' "def $1(price):" "    return price * $2 " >"src/shop/$1.py"
  printf '%s\n' "from shop.$1 import $1" '' '' "def test_$1():" "    assert $1(1) == $2" >"tests/test_$1.py"
}

break_total() {
  printf '%s\n' 'def total(prices):' '    return 0' >src/shop/__init__.py
}
