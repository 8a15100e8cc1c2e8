#!/usr/bin/env bash
# The plugin's build window. Usage: plugin-build.sh REVISION CLIENT PANE [ACTION]
# ACTION is the key press that waits for the first build.
set -u
cd "$(dirname "$0")/.." || exit

OWN=$PWD/target/plugin
LINKS=$HOME/.local/bin
revision=$1 client=$2 pane=$3 action=${4:-}

announce() {
  tmux display-message -d 5000 -t "$pane" "crank: $1" 2>/dev/null
}

# ask QUESTION: sets `answer`. What was typed during the build is no answer to it.
ask() {
  while read -rs -t 1 -n 1000; do :; done
  read -rp "$1 " answer
}

link_binaries() {
  local binary link
  mkdir -p "$LINKS" || return
  for binary in "$OWN"/bin/crank*; do
    link=$LINKS/${binary##*/}
    if [ ! -e "$link" ]; then
      ln -sf "$binary" "$link"
    elif [ ! "$link" -ef "$binary" ]; then
      echo "$link exists already, and is left as it is."
    fi
  done
  case :$PATH: in *:"$LINKS":*) ;; *) echo "Add $LINKS to your PATH to use crank in a shell." ;; esac
}

echo "Building crank. That takes a few minutes; carry on in your other windows."
if ! scripts/install.sh --prefix "$OWN" --no-advice; then
  announce 'the build has failed; see the window crank-build'
  ask $'\nThe build has failed. The next crank key tries again. Press Enter to close this window.'
  exit 0
fi
echo "$revision" >"$OWN/revision.$$" && mv "$OWN/revision.$$" "$OWN/revision"

if [ -z "$action" ]; then
  announce 'updated'
  exit 0
fi

announce 'built; see the window crank-build'
ask $'\ncrank is built. Link its five commands into ~/.local/bin? [Y/n]'
case $answer in
  '' | [Yy]*)
    remarks=$(link_binaries 2>&1)
    [ -z "$remarks" ] || ask "$remarks"$'\nPress Enter to go on.'
    ;;
esac
tmux run-shell -b -t "$pane" "#{@crank-run} --bin-dir= key $action $(printf %q "$client") $pane"
