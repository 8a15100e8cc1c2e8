# shellcheck shell=bash disable=SC2034
# A setuptools project, installed as editable into a virtualenv that stays active while crank runs.

# shellcheck source=tests/projects/languages/python.sh
. "$PARTS/languages/python.sh"

SETUP_WORDS='pip install -e'

need_tools() {
  need_python
}

make_project() {
  write_package <<'END'
[project.optional-dependencies]
test = ["pytest"]

[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
END
  python3 -m venv .venv
  # shellcheck source=/dev/null
  . .venv/bin/activate
  pip install -e '.[test]'
}

run_tests() {
  pytest
}
