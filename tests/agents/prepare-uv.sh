#!/usr/bin/env bash
# Makes a uv project with pytest and a pre-commit hook in LAB/uv-project, and fills the caches in the lab's home.
# Usage: prepare-uv.sh LAB   (lab.sh runs it as $LAB_PREPARE, while PyPI is still in reach)
set -euo pipefail

lab=${1:?usage: prepare-uv.sh LAB}
# The system's own, since the lab's user may be unable to read one in a home directory.
python=/usr/bin/python3
python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --target "$lab/uv" uv

unset VIRTUAL_ENV XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME UV_CACHE_DIR PRE_COMMIT_HOME
export HOME=$lab/home PATH=$lab/uv/bin:$PATH
uv init --quiet --package --name shop --vcs none --no-pin-python --build-backend hatch --python $python "$lab/uv-project"
cd "$lab/uv-project"
uv add --quiet --python $python --dev pytest pre-commit

printf '%s\n' .venv __pycache__ >.gitignore
cat >.pre-commit-config.yaml <<'END'
repos:
  - repo: local
    hooks:
      - {id: pyflakes, name: pyflakes, entry: pyflakes, language: python, additional_dependencies: [pyflakes], types: [python]}
END
mkdir tests
cat >tests/test_shop.py <<'END'
import socket
import tempfile

import shop


def test_imports():
    assert callable(shop.main)


def test_listens_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_writes_in_tmp():
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        file.write(b"text")
END
git init --quiet
uv run --quiet pre-commit install-hooks >/dev/null
rm -rf .git
