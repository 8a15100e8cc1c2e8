#!/usr/bin/env bash
# lab.sh COMMAND...: runs COMMAND, as root, where an engine's daemons cannot touch the machine.
# It gets namespaces of its own, loopback alone, its own /run and /var/log, and cgroups below the caller's.
# The machine's sysctls are read-only there. When COMMAND ends, the kernel ends every daemon that it started.
set -euo pipefail

if [ "${1:-}" = --inside ]; then
  shift
  while IFS=: read -r name dir; do mount --bind "$dir" "/sys/fs/cgroup/$name"; done <<<"$LAB_CGROUPS"
  for dir in /run /var/log; do mount -t tmpfs -o mode=755 lab "$dir"; done
  for dir in vm kernel fs; do mount -o bind,ro "/proc/sys/$dir" "/proc/sys/$dir"; done
  hostname lab
  echo '127.0.0.1 localhost lab' >/run/hosts
  echo 'nameserver 127.0.0.1' >/run/resolv.conf
  for file in hosts resolv.conf; do mount --bind "/run/$file" "/etc/$file"; done
  ip link set lo up
  # The engines want one address besides loopback. This one leads nowhere.
  ip link add node0 type bridge
  ip address add 10.77.0.1/24 dev node0
  ip link set node0 up
  mkdir /run/home
  env -i PATH="$PATH" HOME=/run/home TMUX_TMPDIR=/run TERM=xterm SHELL=/bin/sh LANG=C.UTF-8 "$@"
  exit
fi

made=()
while IFS=: read -r _ name path; do
  name=${name#name=}
  name=${name:-unified}
  dir=/sys/fs/cgroup/$name${path%/}/crank-lab-$$
  mkdir "$dir"
  [ "$name" != cpuset ] || for file in cpus mems; do cat "$dir/../cpuset.$file" >"$dir/cpuset.$file"; done
  made+=("$name:$dir")
done </proc/self/cgroup

remove_cgroups() {
  local entry
  for entry in "${made[@]}"; do
    # A cgroup stays busy for a moment after its last process has gone.
    for _ in {1..50}; do
      find "${entry#*:}" -depth -type d -exec rmdir {} + 2>/dev/null && break
      sleep 0.1
    done
  done
}
trap remove_cgroups EXIT
(
  for entry in "${made[@]}"; do echo "$BASHPID" >"${entry#*:}/cgroup.procs"; done
  LAB_CGROUPS=$(printf '%s\n' "${made[@]}") exec unshare --net --mount --pid --uts --ipc --cgroup \
    --fork --kill-child --mount-proc "$0" --inside "$@"
)
