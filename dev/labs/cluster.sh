# shellcheck shell=bash
# An Incus cluster of three members, which belongs to one test as a spare does. Each member has a network namespace of its own.
# The INCUS_DIR of member N is FOLDER/N, and its name is mN. The cluster has no pool and no network.

spare_cluster() {
  mkdir -p "$1"/{1,2,3}
  exec env SALAR_LAB="$LAB" "${NAMESPACES[@]}" "$SELF" _spare cluster "$1"
}

cluster_member() { # folder, number
  furnish incus "$1/$2"
  until ip link set "member$2" up 2>/dev/null; do sleep 0.05; done
  ip address add "10.78.0.$2/24" dev "member$2"
  daemon incus
}

cluster_assemble() { # folder
  local number member token
  ip link add members type bridge && ip address add 10.78.0.254/24 dev members && ip link set members up
  for number in 1 2 3; do
    unshare --net --mount env SALAR_LAB="$LAB" "$SELF" _member incus "$1" "$number" &
    member=$!
    until [[ $(readlink "/proc/$member/ns/net") != "$(readlink /proc/self/ns/net)" ]]; do sleep 0.05; done
    ip link add "port$number" type veth peer name "member$number" netns "$member"
    ip link set "port$number" master members up
  done
  for number in 1 2 3; do INCUS_DIR=$1/$number incus admin waitready -t 120; done
  incus config set core.https_address 10.78.0.1:8443
  incus cluster enable m1
  for number in 2 3; do
    token=$(incus -q cluster add "m$number")
    INCUS_DIR=$1/$number incus admin init --preseed \
      <<<"cluster: {enabled: true, server_address: '10.78.0.$number:8443', cluster_token: '$token'}"
  done
  incus -q image import "$LAB/busybox.tar" --alias busybox
}

inside_cluster() {
  export INCUS_DIR=$1/1 INCUS_CONF=$1/client
  cluster_assemble "$1" </dev/null >&2
  # The namespaces' end would stop the containers too, but would leave their cgroups behind.
  trap 'timeout 60 incus stop --all --force >&2' EXIT
  echo ready
  cat >/dev/null
}
