# shellcheck shell=bash
# A Kubernetes cluster of one node, on which Pods run. It lives in an instance of the lab's Incus, and a relay brings its API
# to loopback. Its Pods have one image, `lab.test/busybox`. Its user is the kube lab's `admin`.

PODS_PORT=${LAB_PODS_PORT:-18463}

# The test of waiting for cloud-init uses the image too.
rootfs_node() { bootstrap "$1" "containerd runc containernetworking-plugins busybox-static cloud-init" tree "$1/srv/debs"; }

node_image() { named_image node "${SELF%/*}/labs/images.sh" <(declare -f rootfs_node); }

pods_admin() { kube_admin --kubeconfig "$LAB/pods/admin.kubeconfig" "$@"; }

pods_up() {
  local name address deadline=$((SECONDS + 600))
  alive pods && return
  if ! alive kube || ! alive incus; then die "pods needs: dev/lab up incus kube"; fi
  local netns=/proc/$pid/ns/net
  name=$(node_image)
  pods_down
  {
    incus -q init "$name" lab-node -c security.nesting=true
    incus -q config device add lab-node tools disk source="$KUBE_TOOLS" path=/opt/kube readonly=true
    incus -q file push -p "$KUBE"/{ca,server,accounts}.{crt,key} "$KUBE/admin.kubeconfig" lab-node/etc/lab/
    incus -q start lab-node
  } </dev/null >&2
  address=$(incus exec lab-node -- bash -es "$KUBE_PORT" <"${SELF%/*}/labs/node.sh" | tail -n 1)
  mkdir -p "$LAB/pods" && chmod 700 "$LAB/pods"
  sed "s/127.0.0.1:$KUBE_PORT/127.0.0.1:$PODS_PORT/" "$KUBE/admin.kubeconfig" >"$LAB/pods/admin.kubeconfig"
  spawn pods socat "TCP-LISTEN:$PODS_PORT,bind=127.0.0.1,reuseaddr,fork,nodelay" \
    "EXEC:nsenter --net=$netns socat - 'TCP\\:$address\\:$KUBE_PORT\\,nodelay',nofork"
  until pods_admin wait --for condition=Ready --timeout 2s node/node &>/dev/null && pods_admin get serviceaccount default &>/dev/null; do
    ((SECONDS < deadline)) || die "the node did not start: see 'incus exec lab-node journalctl'"
    sleep 1
  done
}

pods_down() {
  finish pods
  ! alive incus || ! incus info lab-node &>/dev/null || incus delete --force lab-node
}

pods_env() { ! alive pods || printf 'export LAB_PODS=%q\n' "$LAB/pods"; }
