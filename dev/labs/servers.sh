# shellcheck shell=bash
# Throwaway Incus and LXD servers.
#
# Each has its own network, mount, PID and cgroup namespaces, so its bridge, firewall rules and
# mounts never show on the host, and its containers have no way out.

NET=10.77.0
declare -A PORT=([incus]=${LAB_INCUS_PORT:-18443} [lxd]=${LAB_LXD_PORT:-18444})
declare -A CLI=([incus]=incus [lxd]=lxc)
export INCUS_DIR=$LAB/incus INCUS_CONF=$LAB/client-incus LXD_DIR=$LAB/lxd LXD_CONF=$LAB/client-lxd
unset INCUS_SOCKET INCUS_REMOTE INCUS_PROJECT LXD_SOCKET LXC_REMOTE

# A pid file holds "pid start-time", so a reused pid is never signalled.
stamp() { awk '$3 != "Z" {print $1, $22}' "/proc/$1/stat" 2>/dev/null; }
alive() { [ -s "$LAB/$1.pid" ] && read -r pid t <"$LAB/$1.pid" && [ "$(stamp "$pid")" = "$pid $t" ]; }
spawn() { local n=$1; shift; setsid "$@" </dev/null >>"$LAB/$n.log" 2>&1 & stamp $! >"$LAB/$n.pid"; }
finish() { if alive "$1"; then kill -KILL "$pid" || true; fi; while alive "$1"; do sleep 0.1; done; rm -f "$LAB/$1.pid"; }
# shellcheck disable=SC2016 # The variable is apt's.
mirror() { apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p; }
quiet_apt() { DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2; }

packages() {
  local want=(dnsmasq-base nftables btrfs-progs mmdebstrap busybox-static dpkg-dev socat openssl)
  if [ "$1" = incus ]; then want+=(incus-base); else want+=(lxd); fi
  [ "$(dpkg-query -Wf '${db:Status-Status}\n' "${want[@]}" 2>&1 | sort -u)" = installed ] && return
  quiet_apt update
  if [ "$1" = incus ] && [ -z "$(apt-get indextargets 'Codename: bookworm-backports')" ]; then
    echo "deb $(mirror) bookworm-backports main" >/etc/apt/sources.list.d/bookworm-backports.list
    quiet_apt update
  fi
  quiet_apt install -y --no-install-recommends "${want[@]}"
}

NAMESPACES=(unshare --net --mount --cgroup --pid --mount-proc --kill-child)

furnish() { # kind, the folder of its data
  local kind=$1 mounts type opts dir
  mounts=$(findmnt -rnt cgroup,cgroup2 -o FSTYPE,FS-OPTIONS,TARGET)
  mount -t tmpfs tmpfs /run
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r type opts dir; do mkdir -p "$dir" && mount -t "$type" -o "$opts" "$type" "$dir"; done <<<"$mounts"
  ip link set lo up
  echo 'nameserver 127.0.0.1' >/run/resolv.conf && mount --bind /run/resolv.conf /etc/resolv.conf
  # Each package gives root a range of ids, and an Incus that finds two cannot start a container.
  echo root:1000000:1000000000 >/run/subid
  mount --bind /run/subid /etc/subuid && mount --bind /run/subid /etc/subgid
  # Unprivileged containers cannot cross a 0700 home directory.
  mkdir -p "/var/lib/$kind" && mount --bind "$2" "/var/lib/$kind"
  lxcfs /var/lib/lxcfs &
}

daemon() { # kind
  exec env -i PATH=/usr/libexec/incus:/usr/sbin:/usr/bin:/sbin:/bin INCUS_SKIP_INSTANCE_TYPES=true \
    "${1^^}_DIR=/var/lib/$1" "${1/incus/incusd}"
}

# PID 1 of the namespaces: when it ends, the kernel ends everything in them.
inside() {
  furnish "$1" "$LAB/$1"
  daemon "$1" &
  wait $!
}

up() {
  local kind=$1 cli=${CLI[$1]} conf=$LAB/client-$1 img
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then die "$kind needs root on Debian 12"; fi
  mkdir -p "$LAB/$kind" "$conf"
  packages "$kind"
  image busybox
  image debian
  [ -f "$conf/config.yml" ] || printf 'default-remote: local\nremotes: {}\n' >"$conf/config.yml"
  [ -f "$conf/client.crt" ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:secp384r1 -nodes -days 3650 \
    -subj /CN=lab -addext extendedKeyUsage=clientAuth -keyout "$conf/client.key" -out "$conf/client.crt" 2>/dev/null
  if ! alive "$kind"; then
    finish "$kind-relay"
    spawn "$kind" env SALAR_LAB="$LAB" "${NAMESPACES[@]}" "$SELF" _inside "$kind"
  fi
  if [ "$kind" = incus ]; then incus admin waitready -t 60; else lxd waitready -t 60; fi ||
    die "$kind did not start: see $LAB/$kind.log"
  if [ ! -f "$LAB/$kind.ready" ]; then
    if [ "$kind" = incus ]; then incus admin init --preseed; else lxd init --preseed; fi <<END
config: {core.https_address: "127.0.0.1:8443", images.auto_update_interval: "0"}
storage_pools: [{name: default, driver: btrfs, config: {size: 20GiB}}]
networks:
- name: labbr0
  type: bridge
  config: {ipv4.address: $NET.1/24, ipv4.nat: "false", ipv6.address: none, raw.dnsmasq: "no-resolv\nno-ping"}
profiles:
- name: default
  devices: {root: {type: disk, path: /, pool: default}, eth0: {type: nic, name: eth0, network: labbr0}}
- name: debs
  devices: {debs: {type: disk, path: /srv/debs, source: "$LAB/debs", readonly: "true"}}
END
    if [ "$kind" = incus ]; then incus config trust add-certificate "$conf/client.crt"; else lxc config trust add "$conf/client.crt"; fi
    touch "$LAB/$kind.ready"
  fi
  for img in busybox debian; do
    "$cli" image info "$img" &>/dev/null || "$cli" -q image import "$LAB/$img.tar" --alias "$img" >&2
  done
  # Relay a loopback port to the HTTPS listener; TLS passes through untouched.
  alive "$kind" || die "$kind has died: see $LAB/$kind.log"
  local netns=/proc/$pid/ns/net
  alive "$kind-relay" || spawn "$kind-relay" socat "TCP-LISTEN:${PORT[$kind]},bind=127.0.0.1,reuseaddr,fork,nodelay" \
    "EXEC:nsenter --net=$netns socat - 'TCP\\:127.0.0.1\\:8443\\,nodelay',nofork"
}

down() {
  local kind
  for kind in "$@"; do
    if alive "$kind"; then
      timeout 60 "${CLI[$kind]}" stop --all --force </dev/null || true
      if [ "$kind" = incus ]; then timeout 60 incus admin shutdown -f; else timeout 60 lxd shutdown -f; fi || true
    fi
    finish "$kind-relay"
    finish "$kind"
  done
}

# Builds an image and gives it to Incus, unless Incus has it, and prints its name. The name holds a digest of the recipe, so an
# edit to the recipe makes a new image.
named_image() { # which rootfs_ function fills it, and the files of its recipe
  local name
  name=$1-$(cat "${@:2}" | sha256sum | cut -c-8)
  alive incus || die "the $1 image needs: dev/lab up incus"
  exec 9>"$LAB/$name.lock" && flock 9
  if ! incus image info "$name" &>/dev/null; then
    image "$name" "$1"
    incus -q image import "$LAB/$name.tar" --alias "$name" >&2
    rm "$LAB/$name.tar"
  fi
  echo "$name"
}

print_env() {
  local kind
  for kind in incus lxd; do
    alive "$kind" || continue
    printf "export ${kind^^}_%s=%q\n" DIR "$LAB/$kind" CONF "$LAB/client-$kind"
    printf "export LAB_${kind^^}_%s=%q\n" SOCKET "$LAB/$kind/unix.socket" URL "https://127.0.0.1:${PORT[$kind]}" \
      SERVER_CERT "$LAB/$kind/server.crt" CERT "$LAB/client-$kind/client.crt" KEY "$LAB/client-$kind/client.key" \
      NETNS "/proc/$pid/ns/net"
  done
}
