#!/usr/bin/env bash
# A throw-away Kubernetes control plane for tests: etcd, kube-apiserver and
# kube-scheduler on free ports of 127.0.0.1. No kubelet, no controller manager.
#
#   control-plane.sh DIR
#
# DIR must be new or empty. It receives kubeconfig, endpoints.json (server URL,
# token, CA file) and one log per process. The script prints
# "ready", stays in the foreground, and stops its children on SIGTERM, SIGINT or
# SIGHUP (exit 0) or as soon as one of them dies (exit 1).
set -euo pipefail

die() { echo "control-plane: $*" >&2; exit 1; }
(($# == 1)) || die "usage: control-plane.sh DIR"
dir=$1

for tool in etcd kube-apiserver kube-scheduler openssl curl node; do
  command -v "$tool" >/dev/null || die "$tool is not on PATH; .ci/run install external installs it and runs these tests"
done

umask 077
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
[[ -z $(ls -A "$dir") ]] || die "$dir is not empty"

# Inherited settings must not add listeners to etcd or route calls via a proxy.
unset "${!ETCD_@}" HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy

names=() pids=()

# Last started, first stopped. The data is disposable, so a process that is
# still draining connections after two seconds is killed.
stop_children() {
  trap '' TERM INT HUP
  local i tick
  for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
    kill -TERM "${pids[i]}" 2>/dev/null || continue
    for ((tick = 0; tick < 20; tick++)); do
      kill -0 "${pids[i]}" 2>/dev/null || continue 2
      sleep 0.1
    done
    kill -KILL "${pids[i]}" || true
    wait "${pids[i]}" || true
  done 2>/dev/null
}
trap stop_children EXIT
trap 'exit 0' TERM INT HUP

start() {
  "$@" >"$dir/$1.log" 2>&1 &
  names+=("$1") pids+=("$!")
}

check_children() {
  local i
  for i in "${!pids[@]}"; do
    kill -0 "${pids[i]}" 2>/dev/null && continue
    tail -n 20 "$dir/${names[i]}.log" >&2
    die "${names[i]} exited"
  done
}

await_url() {
  local deadline=$((SECONDS + 90))
  until curl -q -fs -o /dev/null --max-time 2 --cacert "$dir/tls.crt" \
    -H "Authorization: Bearer $token" "$1"; do
    check_children
    ((SECONDS < deadline)) || die "no answer from $1 in 90 s; logs are in $dir"
    sleep 0.2
  done
}

# All four sockets are held at once, so the ports differ.
read -r etcd_port peer_port api_port scheduler_port < <(node -e '
  const open = () => new Promise((done) => {
    const server = require("node:net").createServer().listen(0, "127.0.0.1", () => done(server));
  });
  Promise.all([open(), open(), open(), open()]).then((servers) => {
    console.log(servers.map((server) => server.address().port).join(" "));
    for (const server of servers) server.close();
  });')
etcd_url=http://127.0.0.1:$etcd_port
peer_url=http://127.0.0.1:$peer_port
api_url=https://127.0.0.1:$api_port
scheduler_url=https://127.0.0.1:$scheduler_port

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 \
  -subj /CN=control-plane -addext subjectAltName=IP:127.0.0.1 \
  -keyout "$dir/tls.key" -out "$dir/tls.crt" 2>"$dir/openssl.log"
openssl ecparam -name prime256v1 -genkey -noout -out "$dir/service-account.key"
token=$(openssl rand -hex 24)
echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"

cat >"$dir/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: test
clusters:
  - name: test
    cluster:
      server: $api_url
      certificate-authority-data: $(openssl base64 -A -in "$dir/tls.crt")
users:
  - name: admin
    user:
      token: "$token"
contexts:
  - name: test
    context: { cluster: test, user: admin, namespace: default }
YAML

node -e '
  const [server, token, caFile] = process.argv.slice(1);
  console.log(JSON.stringify({ server, token, caFile }, null, 2));
' "$api_url" "$token" "$dir/tls.crt" >"$dir/endpoints.json"

start etcd --name test --data-dir "$dir/etcd" --logger zap \
  --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
  --listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" \
  --initial-cluster "test=$peer_url"
await_url "$etcd_url/health"

# The three disabled plugins each wait for a controller that is absent here: one
# to create service accounts, one to lift the not-ready taint from new nodes and
# one to remove volume finalizers. The endpoint reconciler refuses loopback.
start kube-apiserver --etcd-servers "$etcd_url" \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$api_port" \
  --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
  --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" \
  --token-auth-file "$dir/tokens.csv" --authorization-mode RBAC --anonymous-auth=false \
  --service-account-issuer "$api_url" \
  --service-account-key-file "$dir/service-account.key" \
  --service-account-signing-key-file "$dir/service-account.key" \
  --disable-admission-plugins ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection
await_url "$api_url/readyz"
await_url "$api_url/api/v1/namespaces/default"

cat >"$dir/scheduler.yaml" <<YAML
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: { kubeconfig: "$dir/kubeconfig", qps: -1 }
leaderElection: { leaderElect: false }
YAML
start kube-scheduler --config "$dir/scheduler.yaml" \
  --bind-address 127.0.0.1 --secure-port "$scheduler_port" \
  --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" \
  --authorization-always-allow-paths /healthz,/readyz,/livez,/metrics
await_url "$scheduler_url/readyz"

echo ready
wait -n || true
check_children
