# shellcheck shell=bash
# The images "busybox" and "debian", and the folder of packages that is debian's only source.

DEBS="nginx-light cron sudo rsync tree"

rootfs_busybox() {
  mkdir -p "$1"/{bin,sbin,etc,dev,proc,sys,run,root,tmp,var,usr/bin,usr/sbin} && chmod 1777 "$1/tmp"
  cp /bin/busybox "$1/bin/" && chroot "$1" /bin/busybox --install -s /bin && ln -s /bin/busybox "$1/sbin/init"
  echo 'root:x:0:0:root:/root:/bin/sh' >"$1/etc/passwd" && echo 'root:x:0:' >"$1/etc/group"
  printf '%s\n' '::respawn:/bin/udhcpc -f -i eth0 -T 1 -s /etc/udhcpc.sh' '::restart:/sbin/init' >"$1/etc/inittab"
  # shellcheck disable=SC2016 # The variables are the inner script's.
  printf '%s\n' '#!/bin/sh' '[ "$1" = bound ] || exit 0' 'ip addr replace "$ip/$mask" dev "$interface"' \
    'ip route replace default via "$router"' >"$1/etc/udhcpc.sh" && chmod +x "$1/etc/udhcpc.sh"
}

rootfs_debian() { bootstrap "$1" "" "$DEBS" "$LAB/debs"; }

bootstrap() { # root, more packages to install, packages to offer, the folder to offer them in
  rm -rf "$4"
  # shellcheck disable=SC2016 # The variables are the hooks'.
  mmdebstrap --quiet --variant=minbase --dpkgopt=force-unsafe-io --aptopt='Acquire::Check-Valid-Until "false"' \
    --include=systemd,systemd-sysv,dbus,openssh-server,python3,iproute2,procps,ca-certificates ${2:+"--include=$2"} \
    --customize-hook='rm -f "$1"/var/cache/apt/archives/*.deb' \
    --customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get -qq -y --download-only install $3" \
    --customize-hook="mkdir '$4' && cp \"\$1\"/var/cache/apt/archives/*.deb '$4'" \
    bookworm "$1" "$(mirror)" >&2
  (cd "$4" && dpkg-scanpackages . >Packages 2>/dev/null)
  echo 'deb [trusted=yes] file:/srv/debs ./' >"$1/etc/apt/sources.list"
  printf '[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n[DHCPv4]\nClientIdentifier=mac\n' >"$1/etc/systemd/network/eth0.network"
  # With a writable /sys, networkd waits for a udev that never comes.
  mkdir "$1/etc/systemd/system/systemd-networkd.service.d"
  printf '[Service]\nBindReadOnlyPaths=/sys\n' >"$1/etc/systemd/system/systemd-networkd.service.d/no-udev.conf"
  systemctl -q --root "$1" enable systemd-networkd
  systemctl -q --root "$1" mask systemd-binfmt
  : >"$1/etc/machine-id"
  echo '127.0.0.1 localhost' >"$1/etc/hosts"
  rm -f "$1/etc/hostname"
}

image() { # name, and which rootfs_ function fills it if that is not the name
  [ -f "$LAB/$1.tar" ] && return
  local d=$LAB/build-$1
  rm -rf --one-file-system "$d" && mkdir -p "$d/rootfs" && "rootfs_${2:-$1}" "$d/rootfs"
  echo "nameserver $NET.1" >"$d/rootfs/etc/resolv.conf"
  printf 'architecture: %s\ncreation_date: %s\nproperties: {os: %s}\n' "$(uname -m)" "$(date +%s)" "$1" >"$d/metadata.yaml"
  tar -C "$d" --numeric-owner -cf "$LAB/$1.part" metadata.yaml rootfs
  mv "$LAB/$1.part" "$LAB/$1.tar" && rm -rf --one-file-system "$d"
}
