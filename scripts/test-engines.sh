#!/usr/bin/env bash
# Tries runners on a real Kubernetes and a real Slurm, each set up in namespaces of its own, and a real agent over ssh.
# It needs Debian or Ubuntu, root and cgroup v1. Kubernetes, 650 MB, is installed into $CRANK_ENGINES by micromamba.
# Every few seconds a job is deleted or killed, or a link is cut, at random. The run fails if two attempts overlap,
# a task does not land exactly once, or more than a lease of work is done again.
set -euo pipefail

ENGINES='kubernetes slurm ssh'
USAGE="usage: scripts/test-engines.sh [--bin-dir DIR] [ENGINE...]
engines: $ENGINES (default: all)
--bin-dir DIR tries the static crank in DIR instead of building one"

# shellcheck source=scripts/options.sh
. "$(dirname "$0")/options.sh"
read_options "$USAGE" "$ENGINES" "$@"
cd "$(dirname "$0")/.."
. scripts/needs.sh

[ "$(uname) $(id -u)" = "Linux 0" ] || fail "This needs root on Linux, for the engines' namespaces."
PATH=$PATH:/usr/sbin:/sbin
store=${CRANK_ENGINES:-/var/tmp/crank-engines}

need_kubernetes() {
  need containerd
  need runc
  need openssl
  need busybox busybox-static
  need /usr/lib/cni/bridge containernetworking-plugins
  if [ ! -x "$store/k8s/bin/kubelet" ]; then
    command -v micromamba >/dev/null || fail "micromamba is missing." "Install it, then run this again."
    # Later versions refuse cgroup v1.
    micromamba create --quiet --yes --prefix "$store/k8s" --channel conda-forge kubernetes-{server,node,client}=1.34 etcd
  fi
}

need_slurm() {
  need slurmctld
  need slurmd
  need srun slurm-client
  need munged munge
}

try_engine() {
  [ -d /sys/fs/cgroup/memory ] || fail "The lab needs cgroup v1." "Boot with systemd.unified_cgroup_hierarchy=0."
  need git
  need tmux
  need jq
  need ps procps
  need ip iproute2
  need nft nftables
  "need_$1"
  if [ -z "$bin" ]; then
    bin=$store/bin
    scripts/build-static.sh "$bin"
  fi
  PATH=$bin:$store/k8s/bin:/usr/bin:/bin:/usr/sbin:/sbin tests/engines/lab.sh tests/engines/scenario.sh "$1"
}

for engine in $chosen; do
  case $engine in
    ssh) scripts/test-agents.sh claude over_ssh ;;
    *) try_engine "$engine" ;;
  esac
done
