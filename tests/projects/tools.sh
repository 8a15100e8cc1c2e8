# shellcheck shell=bash
# Installs package managers at fixed versions into a cache, and puts them on PATH.

TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/crank/project-tools

need_node() {
  need node nodejs
  need npm
}

need_python() {
  need python3
  python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv ||
    fail 'Python cannot create virtualenvs.' 'Install its venv module, then run this again.'
}

# need_npm_tool PROGRAM PACKAGE VERSION
need_npm_tool() {
  local dir=$TOOLS/$1-$3
  need_node
  [ -x "$dir/node_modules/.bin/$1" ] || npm install --silent --no-audit --no-fund --prefix "$dir" "$2@$3" >&2 ||
    fail "$2 $3 could not be installed with npm."
  PATH=$dir/node_modules/.bin:$PATH
}

# need_python_tool PACKAGE VERSION
need_python_tool() {
  local dir=$TOOLS/$1-$2
  need_python
  if [ ! -x "$dir/only/$1" ]; then
    { python3 -m venv "$dir" && "$dir/bin/pip" install --quiet "$1==$2"; } >&2 ||
      fail "$1 $2 could not be installed with pip."
    # The tool's own Python and pip must stay off PATH.
    mkdir -p "$dir/only"
    ln -sf "../bin/$1" "$dir/only/$1"
  fi
  PATH=$dir/only:$PATH
}
