# shellcheck shell=bash
# A throwaway Kubernetes control plane on loopback. It needs no root. It has no nodes, so no Pod runs.
#
# There are two users: `admin`, with a certificate, and `limited`, with a token, who may edit the
# objects of the namespace `limited` and nothing else.

KUBE=$LAB/kube
KUBE_TOOLS=$LAB/kube-tools
# etcd takes the next two.
KUBE_PORT=${LAB_KUBE_PORT:-18453}
KUBE_ETCD=http://127.0.0.1:$((KUBE_PORT + 1))
# The server advertises a loopback address only if it keeps no endpoints for itself.
KUBE_OPTIONS=(
  --etcd-servers "$KUBE_ETCD" --bind-address 127.0.0.1
  --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16
  --tls-cert-file "$KUBE/server.crt" --tls-private-key-file "$KUBE/server.key" --client-ca-file "$KUBE/ca.crt"
  --token-auth-file "$KUBE/tokens.csv" --authorization-mode RBAC --service-account-issuer lab
  --service-account-key-file "$KUBE/accounts.crt" --service-account-signing-key-file "$KUBE/accounts.key"
)

kube_admin() { "$KUBE_TOOLS/bin/kubectl" --kubeconfig "$KUBE/admin.kubeconfig" --cache-dir "$KUBE/cache" --request-timeout 5s "$@"; }

kube_certificate() { # name, subject, further options
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
    -keyout "$KUBE/$1.key" -out "$KUBE/$1.crt" -subj "$2" "${@:3}" 2>>"$LAB/kube.log" || die "openssl failed: see $LAB/kube.log"
}

kube_credentials() {
  local signed=(-CA "$KUBE/ca.crt" -CAkey "$KUBE/ca.key" -addext 'basicConstraints=critical,CA:FALSE')
  command -v openssl >/dev/null || { quiet_apt update && quiet_apt install -y openssl; } || die "kube needs openssl"
  kube_certificate ca /CN=lab -addext keyUsage=critical,keyCertSign
  kube_certificate server /CN=apiserver "${signed[@]}" -addext extendedKeyUsage=serverAuth \
    -addext subjectAltName=IP:127.0.0.1,DNS:api.lab.test
  kube_certificate admin /O=system:masters/CN=admin "${signed[@]}" -addext extendedKeyUsage=clientAuth
  kube_certificate accounts /CN=accounts
  echo "$(openssl rand -hex 16),limited,limited" >"$KUBE/tokens.csv"
}

kube_config() { # user, and the fields that prove it
  cat >"$KUBE/$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: $1}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:$KUBE_PORT", certificate-authority-data: "$(base64 -w0 "$KUBE/ca.crt")"}}]
users: [{name: $1, user: {$2}}]
END
}

kube_start() { alive "$1" || spawn "$1" "$KUBE_TOOLS/bin/$2" "${@:3}"; }

kube_await() { # server, and the command that succeeds once it is ready
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    if ! alive "$1" || ((SECONDS > deadline)); then kube_down && die "$1 did not start: see $LAB/$1.log"; fi
    sleep 0.2
  done
}

kube_up() (
  local peer=http://127.0.0.1:$((KUBE_PORT + 2))
  mkdir -p "$KUBE" && chmod 700 "$KUBE"
  from_conda "$KUBE_TOOLS" 'kubernetes-server 1.34.*' 'kubernetes-client 1.34.*' etcd
  [[ -s $KUBE/tokens.csv ]] || kube_credentials
  if ! alive kube; then
    # Each start is an empty cluster, so what tests leave behind does not pile up.
    kube_down && rm -rf "$KUBE/etcd" "$LAB"/kube*.log
    kube_config admin "client-certificate-data: \"$(base64 -w0 "$KUBE/admin.crt")\", client-key-data: \"$(base64 -w0 "$KUBE/admin.key")\""
    kube_config limited "token: \"$(cut -d, -f1 "$KUBE/tokens.csv")\""
  fi
  kube_start kube-etcd etcd --data-dir "$KUBE/etcd" --unsafe-no-fsync --logger zap \
    --listen-client-urls "$KUBE_ETCD" --advertise-client-urls "$KUBE_ETCD" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  kube_await kube-etcd grep -q 'serving client traffic' "$LAB/kube-etcd.log"
  kube_start kube kube-apiserver "${KUBE_OPTIONS[@]}" --secure-port "$KUBE_PORT"
  kube_await kube kube_admin get --raw /readyz
  # With no controller for Deployments, their status is whatever a test writes there.
  kube_start kube-controllers kube-controller-manager --kubeconfig "$KUBE/admin.kubeconfig" --secure-port 0 \
    --leader-elect=false --controllers namespace,garbagecollector,serviceaccount,clusterrole-aggregation \
    --kube-api-qps 200 --kube-api-burst 400
  kube_admin apply --server-side --filename - >/dev/null <<END
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: limited, namespace: limited}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: limited}]
END
  # The role `edit` is empty until a controller has filled it in.
  kube_await kube-controllers kube_admin auth can-i create configmaps --namespace limited --as limited
)

kube_down() { finish kube-controllers && finish kube && finish kube-etcd; }

kube_env() {
  alive kube || return 0
  printf 'export %s=%q\n' KUBECONFIG "$KUBE/admin.kubeconfig" LAB_KUBE "$KUBE" LAB_KUBECTL "$KUBE_TOOLS/bin/kubectl" \
    LAB_KUBE_URL "https://127.0.0.1:$KUBE_PORT"
}
