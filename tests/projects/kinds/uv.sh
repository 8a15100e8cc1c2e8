# shellcheck shell=bash disable=SC2034
# A uv project with pre-commit, whose formatter fails when it has changed a file.

# shellcheck source=tests/projects/languages/python.sh
. "$PARTS/languages/python.sh"

SETUP_WORDS='uv sync'

need_tools() {
  need_python_tool uv 0.13.15
}

make_project() {
  write_package <<'END'
[dependency-groups]
dev = ["pre-commit", "pre-commit-hooks"]
test = ["pytest"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
END
  # Local hooks, so that nothing but the registry is needed.
  write .pre-commit-config.yaml <<'END'
repos:
  - repo: local
    hooks:
      - id: trailing-whitespace
        name: Trim trailing whitespace
        entry: uv run trailing-whitespace-fixer
        language: system
        types: [python]
END
  uv sync --group test
  uv run pre-commit install
}

run_tests() {
  .venv/bin/pytest
}

assert_hooks_ran() {
  assert_no_trailing_space
}
