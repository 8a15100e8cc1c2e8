# shellcheck shell=bash disable=SC2016
# What a person at a tmux client waits for.

time_popup() {
  # The client's terminal is a pane of a second server, whose output shows when the popup has been drawn.
  tmux -L outer -f /dev/null new-session -d -x 120 -y 40 'unset TMUX; exec tmux -u attach-session -t bench'
  wait_until '[ -n "$(tmux list-clients)" ]'
  open_signal
  # A popup waits until its user has not typed for three seconds.
  sleep 3.5
  # Nothing else on the screen has the `~` of the alert's title.
  medians 1 --shell bash --warmup 1 --runs 15 \
    --prepare "crank-alert dismiss --all; tmux display-popup -C; sleep 0.2
      tmux -L outer pipe-pane 'bash -c \"read -rd \\~ && echo >$SCRATCH/signal; exec cat >/dev/null\"'; sleep 0.1" \
    "crank-alert add --task a --kind completed --title 'a~b' && $AWAIT_SIGNAL"
  row_under 'Alert until its popup is drawn on an idle client' "${TIMES[0]}" 50 ' ms'
  crank-alert dismiss --all
}

bench_latency() {
  start_tmux
  time_new_task
  time_popup
}

bench_plugin() {
  start_tmux
  tmux set-option -g @crank-bin-dir "$SCRATCH/bin" ';' set-option -g status-right '#{crank_status}'
  medians 1 --shell none --warmup 2 --runs 40 "'$SOURCE/crank.tmux'"
  row_under 'Loading `crank.tmux`' "${TIMES[0]}" 30 ' ms'
}
