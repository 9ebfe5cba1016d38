# shellcheck shell=bash
# Servers that belong to one test, which may kill or freeze them. They need the lab's server of their kind to be up.
#
# A spare prints `ready` once it serves. It then takes a line at a time, `KILL`, `STOP` or `back`, and prints `done` for each.
# When its input ends, as it does however the test ends, it cleans up.

spare_start() { # the command that becomes the server, and the one that succeeds once it serves
  local deadline=$((SECONDS + 170))
  if [[ -z ${spare:-} ]]; then
    "$1" </dev/null >&2 &
    spare=$!
  fi
  kill -s CONT "$spare"
  until "$2" </dev/null &>/dev/null; do
    if [[ -z $(stamp "$spare") ]] || ((SECONDS > deadline)); then die "the spare server did not start"; fi
    sleep 0.2
  done
}

spare_kill() {
  [[ -z ${spare:-} ]] || { kill -s KILL "$spare" && wait "$spare"; } || true
  spare=
}

spare_obey() { # the same two commands
  local order
  echo ready
  while read -r order; do
    case $order in
    KILL) spare_kill ;;
    STOP) kill -s STOP "$spare" ;;
    back) spare_start "$@" ;;
    *) die "there is no order '$order'" ;;
    esac
    echo "done"
  done
}

# FOLDER becomes its INCUS_DIR. It has the image busybox, and no network.
spare_incus() {
  mkdir -p "$1"
  exec env SALAR_LAB="$LAB" "${NAMESPACES[@]}" "$SELF" _spare incus "$1"
}

spare_incusd() { daemon incus; }
spare_incusd_serves() { incus admin waitready -t 5; }

inside_spare() {
  export INCUS_DIR=$1 INCUS_CONF=$1/client
  furnish incus "$1" </dev/null >&2
  spare_start spare_incusd spare_incusd_serves
  # The namespaces' end would stop the containers too, but would leave their cgroups behind.
  trap 'spare_start spare_incusd spare_incusd_serves; timeout 60 incus stop --all --force >&2' EXIT
  {
    incus -q storage create default dir
    incus -q profile device add default root disk path=/ pool=default
    incus -q image import "$LAB/busybox.tar" --alias busybox
  } </dev/null >&2
  spare_obey spare_incusd spare_incusd_serves
}

spare_apiserver() {
  exec "$KUBE_TOOLS/bin/kube-apiserver" "${KUBE_OPTIONS[@]}" --secure-port "$spare_port" \
    --etcd-prefix "/spare-$$" --etcd-compaction-interval 0
}

# It makes the namespace `default` a moment after it is ready.
spare_apiserver_serves() {
  local at=(--server "https://127.0.0.1:$spare_port")
  kube_admin "${at[@]}" get --raw /readyz && kube_admin "${at[@]}" get --raw /api/v1/namespaces/default
}

# FOLDER gets its `kubeconfig`. It is empty, keeps its data in the lab's etcd, and has no controllers.
spare_kube() {
  spare_port=$2
  mkdir -p "$1"
  sed "s/127.0.0.1:$KUBE_PORT/127.0.0.1:$2/" "$KUBE/admin.kubeconfig" >"$1/kubeconfig"
  trap 'spare_kill; "$KUBE_TOOLS/bin/etcdctl" --endpoints "$KUBE_ETCD" del --prefix "/spare-$$/" >&2' EXIT
  spare_start spare_apiserver spare_apiserver_serves
  spare_obey spare_apiserver spare_apiserver_serves
}
