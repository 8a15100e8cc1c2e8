#!/usr/bin/env bash
# What the plugin's keys, hooks and status line run. It finds the binaries, or has them installed, and
# hands over to them. Usage: plugin.sh --bin-dir=[DIR] COMMAND...
#
# Where a binding prints or fails, tmux covers the user's pane with the output. So this does neither.
set -u

PLUGIN=${0%/scripts/*}
OWN=$PLUGIN/target/plugin
chosen=${1#--bin-dir=}
shift

# A server that was started inside another one passes on that one's pane.
unset TMUX_PANE

# Sets `bin`. Fails if there is nothing to run yet.
find_binaries() {
  if [ -n "$chosen" ]; then
    # tmux expands neither of these inside single quotes.
    bin=${chosen/#\~/$HOME}
    bin=${bin/#\$HOME/$HOME}
  elif [ -f "$OWN/revision" ]; then
    bin=$OWN/bin
  else
    bin=$(command -v crank-pick) && bin=${bin%/*}
  fi
  [ -x "$bin/crank" ]
}

revision() {
  git -C "$PLUGIN" rev-parse HEAD 2>/dev/null || echo unknown
}

# complain CLIENT TEXT: in a popup, since a message would be cut off, and gone in a moment.
complain() {
  tmux display-popup -E -c "$1" -w 90% -h 12 -- "$0" --bin-dir= show "$2"
}

# open_build_window FLAGS CLIENT PANE [ACTION]: -S makes a second key press find the first one's window.
open_build_window() {
  local session
  session=$(tmux display-message -p -t "$3" '#{session_id}')
  tmux new-window "$1" -n crank-build -t "$session:" -- "$PLUGIN/scripts/plugin-build.sh" "$(revision)" "${@:2}"
}

# key ACTION CLIENT PANE
key() {
  local said
  if find_binaries; then
    # After an update the old build keeps serving, so that nobody waits for the new one.
    if [ "$bin" = "$OWN/bin" ] && [ "$(revision)" != "$(<"$OWN/revision")" ]; then
      open_build_window -dS "$2" "$3"
    fi
    said=$("$bin/crank" plugin key "$@" 2>&1) || complain "$2" "${said:-crank exited with status $?}"
  elif [ -n "$chosen" ]; then
    complain "$2" "crank: there is no program crank in $bin
hint: correct or remove the tmux option @crank-bin-dir"
  else
    said=$(open_build_window -S "$2" "$3" "$1" 2>&1) || complain "$2" "crank: cannot start the install: $said"
  fi
}

# logged PROGRAM ARGUMENT...: for a hook, which has nobody to tell.
logged() {
  local said home=${CRANK_HOME:-$HOME/.crank}
  said=$("$@" 2>&1) && return
  mkdir -p "$home" && printf '%s %s: %s\n' "$(date '+%F %T')" "${*:2}" "$said" >>"$home/plugin.log"
}

case $1 in
  key) key "${@:2}" >/dev/null ;;
  closed) find_binaries && logged "$bin/crank" plugin closed ;;
  attached) find_binaries && logged "$bin/crank-alert" popup --client "$2" ;;
  status) find_binaries && "$bin/crank-alert" status ;;
  show)
    printf '%s\n\nPress any key.' "$2"
    read -rsn 1
    ;;
esac 2>/dev/null
exit 0
