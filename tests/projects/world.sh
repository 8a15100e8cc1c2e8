# shellcheck shell=bash
# A throwaway HOME, repository and tmux server for one project, and the helpers that work in them.

# The files under HOME that say where the registries are.
REGISTRY_SETTINGS='.npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .config/pip/pip.conf .config/uv/uv.toml
  .cargo/config.toml .config/go/env'

# write FILE: from standard input.
write() {
  mkdir -p "$(dirname "$1")"
  cat >"$1"
}

# commit_all SUBJECT: tries twice, as a person does when a hook has formatted a file.
commit_all() {
  git add -A
  git commit -qm "$1" || { git add -A && git commit -qm "$1"; }
}

# assert_equal WHAT FOUND EXPECTED
assert_equal() {
  [ "$2" = "$3" ] || fail "$1: expected \"$3\", found \"$2\""
}

assert_no_trailing_space() {
  assert_equal 'the lines that the formatter hook has missed' "$(git grep -n ' $' -- '*double*' '*triple*')" ''
}

# run_in_tmux COMMAND: in a pane, as a worker usually runs, and until it has ended.
run_in_tmux() {
  local deadline=$((SECONDS + 900))
  rm -f "$SCRATCH/ended"
  tmux has-session 2>/dev/null || tmux -f /dev/null new-session -d cat
  tmux new-window -d -c "$PWD" "$1; touch $SCRATCH/ended"
  until [ -e "$SCRATCH/ended" ]; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $1"
    sleep 0.2
  done
}

# enter_world PROJECT BIN-DIR: from here on, output goes to a log that is shown only after a failure.
enter_world() {
  local file
  # Not under TMPDIR, which on macOS is too long for a socket's path.
  SCRATCH=$(mktemp -d "/tmp/crank-$1.XXXXXX")
  mkdir "$SCRATCH/home" "$SCRATCH/bin"
  for file in $REGISTRY_SETTINGS; do
    if [ -f "$HOME/$file" ]; then write "$SCRATCH/home/$file" <"$HOME/$file"; fi
  done
  cp "$2"/crank{,-claim,-pick,-alert,-alerts-popup} "$SCRATCH/bin"
  unset TMUX TMUX_PANE CI HUSKY VIRTUAL_ENV CARGO_TARGET_DIR "${!XDG_@}" "${!CRANK_@}" "${!GIT_@}"
  export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
  export HOME=$SCRATCH/home TMUX_TMPDIR=$SCRATCH PATH=$SCRATCH/bin:$PATH SHELL=/bin/sh GIT_CONFIG_NOSYSTEM=1

  exec 3>&1 >"$SCRATCH/scenario.log" 2>&1 </dev/null
  # shellcheck disable=SC2064
  trap "leave_world \$? $1 >&3 2>&3" EXIT
  git config --global user.name 'A Developer'
  git config --global user.email developer@example.invalid
  git init -q -b main "$SCRATCH/shop"
  cd "$SCRATCH/shop" || exit
}

# leave_world STATUS PROJECT
leave_world() {
  # The server is under this world's own TMUX_TMPDIR.
  tmux kill-server 2>/dev/null || true
  cd /
  if [ "$1" = 0 ]; then
    rm -rf "$SCRATCH"
    echo "ok      $2 ($SECONDS s)"
  else
    tail -n 30 "$SCRATCH/scenario.log"
    echo "FAILED  $2; the project and its logs are in $SCRATCH"
  fi
}
