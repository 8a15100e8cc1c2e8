# shellcheck shell=bash disable=SC2034
# A Poetry project. Its virtualenv lies outside the checkout, and stays active while crank runs.

# shellcheck source=tests/projects/languages/python.sh
. "$PARTS/languages/python.sh"

SETUP_WORDS='poetry install'

need_tools() {
  need_python_tool poetry 2.5.3
}

make_project() {
  write_package <<'END'
[tool.poetry.group.test]
optional = true

[tool.poetry.group.test.dependencies]
pytest = "*"

[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
END
  poetry install --with test
  # shellcheck source=/dev/null
  . "$(poetry env info --path)/bin/activate"
}

run_tests() {
  pytest
}
