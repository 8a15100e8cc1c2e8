#!/usr/bin/env bash
# The window in which the plugin downloads or builds its binaries. Usage: plugin-build.sh REVISION CLIENT PANE [ACTION]
# ACTION is the key press that waits for the first install.
set -u
cd "$(dirname "$0")/.." || exit
. scripts/needs.sh

OWN=$PWD/target/plugin
LINKS=$HOME/.local/bin
revision=$1 client=$2 pane=$3 action=${4:-}

# The message is brief, since tmux draws nothing else while it is shown.
announce() {
  tmux display-message -d 2000 -t "$pane" "crank: $1" 2>/dev/null
}

# Keeps the window open until its text has been read. What was typed during a build does not close it.
hold_open() {
  # A crank key that is pressed in this window must act on the user's project, and not on the plugin's clone.
  cd "$(tmux display-message -p -t "$pane" '#{pane_current_path}')" 2>/dev/null || cd / || exit
  while read -rs -t 1 -n 1000; do :; done
  read -rp $'\nPress Enter to close this window. '
}

# Prints only what the user has to fix.
link_binaries() {
  local binary link
  mkdir -p "$LINKS" || return
  for binary in "$OWN"/bin/crank*; do
    link=$LINKS/${binary##*/}
    if [ ! -e "$link" ] && [ ! -L "$link" ]; then
      ln -s "$binary" "$link"
    elif [ ! "$link" -ef "$binary" ]; then
      echo "$link already exists, and was not replaced."
    fi
  done
  advise_on_path "$LINKS"
}

# resume_key [COMMAND]: the shell command runs once the key's popup has closed.
resume_key() {
  tmux run-shell -b -t "$pane" "#{@crank-run} --bin-dir= key $action $(printf %q "$client") $pane; ${1:-}"
}

echo "Installing crank. You can keep working in your other windows."
if ! scripts/install.sh --prefix "$OWN" --no-advice; then
  printf '\n%s\n' 'The install failed. Once this window is closed, the next crank key tries again.'
  [ -n "$action" ] || echo 'Until then, the keys use the previous version.'
  announce 'the install failed; see the window crank-build'
  hold_open
  exit 0
fi
echo "$revision" >"$OWN/revision.$$" && mv "$OWN/revision.$$" "$OWN/revision"

if [ -z "$action" ]; then
  announce 'the update is installed'
  exit 0
fi

problems=$(link_binaries 2>&1)
if [ -z "$problems" ]; then
  # Shown any earlier, the message would keep tmux from drawing the popup.
  resume_key "tmux display-message -d 5000 -t $pane 'crank is installed, and its commands are linked into ~/.local/bin' 2>/dev/null || true"
  exit 0
fi
printf '\n%s\n\n%s\n' 'crank is installed, and links its commands into ~/.local/bin.' "$problems"
# Under its old name, this window would be taken for an update that is already running.
tmux rename-window -t "$TMUX_PANE" crank-setup
# The popup would cover this text, so the window is shown afterwards.
tmux select-window -t "$pane"
resume_key "tmux select-window -t $TMUX_PANE 2>/dev/null || true"
hold_open
