#!/usr/bin/env bash
# The tmux plugin's entry point. tmux waits for it at every start and reload, so it makes two calls,
# one to read and one to set, and leaves all else to scripts/plugin.sh. See tpm-install.md.
set -u
# Matching bytes is several times faster than matching characters.
LC_ALL=C

case $0 in */*) cd "${0%/*}" || exit ;; esac

ACTIONS=(pick new alerts dash)
DEFAULT_KEYS=(T N A G)
NOTES=('pick a task' 'write a new task' 'show the alerts' 'show the dashboard')
# A fixed place in each hook's list leaves the user's entries alone, and is not doubled by a reload.
SLOT=731
# tmux does not expand an option's value again, so no path has to be quoted for tmux.
RUN='#{@crank-run} --bin-dir=#{q:@crank-bin-dir}'
DIVIDER='~crank~'

commands=()
add() {
  local word
  for word in "$@"; do
    # An argument that ends in a semicolon would end the command.
    case $word in *\;) word="${word%;}\\;" ;; esac
    commands+=("$word")
  done
  commands+=(';')
}

send() {
  tmux -u "${commands[@]}"
}

# Reads: `values` gets the four key options and the two sides of the status line, `bindings` the rest.
for option in @crank-{pick,new,alerts,dash}-key status-left status-right; do
  add show-options -gqv "$option"
  add display-message -p "$DIVIDER"
done
add list-keys -T prefix
# `list-keys` fails when the user has unbound every key.
bindings=$(exec tmux -u "${commands[@]}" 2>/dev/null)
values=()
while [[ $bindings == *"$DIVIDER"* ]]; do
  value=${bindings%%"$DIVIDER"*}
  bindings=${bindings:${#value}+${#DIVIDER}+1}
  values+=("${value%$'\n'}")
done
if [ ${#values[@]} != 6 ]; then
  echo "crank.tmux: no tmux server answers; load this file from tmux, as tpm-install.md says" >&2
  exit 1
fi

commands=()
quote="'\\''"
add set-option -g @crank-run "'${PWD//\'/$quote}/scripts/plugin.sh'"

for hook in window-unlinked pane-exited pane-died after-kill-pane; do
  add set-hook -g "${hook}[$SLOT]" "run-shell -b '$RUN closed'"
done
# `client-attached` misses `tmux new-session`. A client with no last session has just arrived.
add set-hook -g "client-session-changed[$SLOT]" \
  "if-shell -F '#{client_last_session}' '' \"run-shell -b '$RUN attached #{q:client_name}'\""

placeholder='#{crank_status}'
sides=(status-left status-right)
for at in 0 1; do
  value=${values[at + 4]}
  [[ $value != *"$placeholder"* ]] || add set-option -g "${sides[at]}" "${value//"$placeholder"/#($RUN status)}"
done

# crank's own keys are given up first, since their options may have changed.
taken=' '
printf -v letters %s "${DEFAULT_KEYS[@]}"
set -f
IFS=$'\n'
for line in $bindings; do
  # Most bindings are neither on a default key nor crank's, and taking each apart is slow.
  case $line in *" prefix "[$letters]" "* | *'#{@crank-run}'*) ;; *) continue ;; esac
  key=${line#* prefix }
  key=${key%% *}
  # list-keys prints a key as a config file would need it.
  case $key in \\?*) key=${key:1} ;; \"?*\" | \'?*\') key=${key:1:${#key}-2} ;; esac
  case $line in
    *'#{@crank-run}'*) add unbind-key -T prefix -- "$key" ;;
    # tmux 3.8 binds T by itself, to set the pane's title. That is not the user's binding.
    *' prefix T '*' command-prompt -I "#T" { select-pane -T "%%" }') ;;
    *) taken+="$key " ;;
  esac
done
unset IFS

# bind AT: a default key gives way to any binding, and to another action's chosen key.
bind() {
  local key=${values[$1]}
  if [ -z "$key" ]; then
    key=${DEFAULT_KEYS[$1]}
    [[ "$taken ${values[*]:0:4} " != *" $key "* ]] || return 0
  fi
  [ "$key" = off ] || add bind-key -N "crank: ${NOTES[$1]}" -T prefix -- "$key" \
    run-shell -b "$RUN key ${ACTIONS[$1]} #{q:client_name} #{pane_id}"
}

for at in 0 1 2 3; do bind $at; done
send 2>/dev/null && exit

# A key that tmux does not know has cut the list short. It must not cost the others theirs.
for at in 0 1 2 3; do
  commands=()
  bind $at
  [ ${#commands[@]} = 0 ] || send
done
exit 0
