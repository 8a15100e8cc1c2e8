# shellcheck shell=bash disable=SC2034
# A one-node Kubernetes with real pods. A pod's disk goes with it, and its image holds no crank.

CLIENT=kubectl
K=/run/k8s
IMAGE=localhost/runner:1

# Busybox and this machine's git. Its default command sleeps, so it is the pause image too.
import_image() {
  local root=$K/image/root applet
  mkdir -p "$root"/{bin,usr/bin,etc,tmp,root}
  cp /bin/busybox "$root/bin"
  for applet in $(/bin/busybox --list); do [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"; done
  cp /usr/bin/git "$root/usr/bin"
  ldd /usr/bin/git | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  tar -C "$root" -cf $K/image/layer.tar .
  jq -n --arg layer "sha256:$(sha256sum <$K/image/layer.tar | cut -d' ' -f1)" --arg arch "$(dpkg --print-architecture)" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Env: ["PATH=/usr/bin:/bin"], Cmd: ["sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done"]}}' \
    >$K/image/config.json
  jq -n --arg image $IMAGE '[{Config: "config.json", RepoTags: [$image], Layers: ["layer.tar"]}]' >$K/image/manifest.json
  tar -C $K/image -c manifest.json config.json layer.tar | ctr -n k8s.io images import - >/dev/null
}

configure_engine() {
  local token
  mkdir -p $K/cni
  cat >$K/cni/10.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.77.1.0/24"}}]}
END
  cat >$K/containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.internal.v1.tracing", "io.containerd.tracing.processor.v1.otlp"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$IMAGE"
restrict_oom_score_adj = true # Root may lack the right to lower a score.
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$K/cni" }
END
  cat >$K/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.77.0.1
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: $(cat /proc/self/oom_score_adj)
maxOpenFiles: $(ulimit -Hn)
makeIPTablesUtilChains: false
resolvConf: ""
evictionHard: { memory.available: 1Mi }
imageGCHighThresholdPercent: 100
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
END
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >$K/tokens
  openssl genrsa -out $K/sa.key 2048 2>/dev/null
  mkdir "$HOME/.kube"
  cat >"$HOME/.kube/config" <<END
apiVersion: v1
kind: Config
current-context: lab
users: [{ name: lab, user: { token: "$token" } }]
clusters: [{ name: lab, cluster: { server: "https://10.77.0.1:6443", certificate-authority: $K/pki/apiserver.crt } }]
contexts: [{ name: lab, context: { cluster: lab, user: lab } }]
END
}

start_engine() {
  local pair config=$HOME/.kube/config
  configure_engine
  mount -t tmpfs lab /var/lib
  mount --make-rshared /
  # The kubelet would set these for the whole machine, so it is shown the values that it wants.
  for pair in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${pair#*=}" >"$K/${pair//[\/=]/-}"
    mount --bind "$K/${pair//[\/=]/-}" "/proc/sys/${pair%=*}"
  done
  containerd --config $K/containerd.toml >/var/log/containerd 2>&1 &
  etcd --data-dir $K/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    >/var/log/etcd 2>&1 &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir $K/pki --bind-address 10.77.0.1 \
    --advertise-address 10.77.0.1 --token-auth-file $K/tokens --authorization-mode RBAC \
    --service-cluster-ip-range 10.77.2.0/24 --service-account-issuer https://lab --service-account-key-file $K/sa.key \
    --service-account-signing-key-file $K/sa.key --disable-admission-plugins ServiceAccount \
    --kubelet-preferred-address-types InternalIP >/var/log/apiserver 2>&1 &
  wait_until ctr version
  import_image
  wait_until kubectl get --raw /readyz
  kube-controller-manager --kubeconfig "$config" --leader-elect=false --secure-port 0 --flex-volume-plugin-dir $K/flex \
    >/var/log/controller 2>&1 &
  kube-scheduler --kubeconfig "$config" --leader-elect=false --secure-port 0 >/var/log/scheduler 2>&1 &
  kubelet --config $K/kubelet.yaml --kubeconfig "$config" --node-ip 10.77.0.1 --cloud-provider= \
    --volume-plugin-dir $K/flex >/var/log/kubelet 2>&1 &
  wait_until kubectl wait --for condition=Ready node/lab --timeout 1s
}

# The manual's command, with a mount through which the test sees each write.
runner_command() {
  jq -nc --arg image $IMAGE --arg dir "$WRITES" '["kubectl", "run", "{id}", "--image", $image, "--labels=app=crank",
    "--restart=Never", "--rm", "-i", "--quiet", "--override-type=strategic", "--overrides", ({spec: {
      volumes: [{name: "writes", hostPath: {path: $dir}}],
      containers: [{name: "{id}", volumeMounts: [{name: "writes", mountPath: $dir}]}]}} | tojson),
    "--command", "--", "sh"]'
}

running_jobs() { kubectl get pods --field-selector status.phase=Running -o name; }
delete_job() { kubectl delete "$1" --wait=false; }
kill_job() {
  local container
  container=$(kubectl get "$1" -o 'jsonpath={.status.containerStatuses[0].containerID}')
  ctr -n k8s.io task kill --all --signal KILL "${container#*://}"
}
