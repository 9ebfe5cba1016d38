# shellcheck shell=bash
# An image with dnf5, which Debian has had since forky. It starts no services. Tests build their own packages in it.

rootfs_dnf5() {
  mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io --include=dnf5,createrepo-c,rpm \
    --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='Acquire::Check-Date "false"' \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg forky "$1" "$(mirror)" >&2
  printf '#!/bin/sh\nexec sleep infinity\n' >"$1/sbin/init" && chmod +x "$1/sbin/init"
  mkdir -p "$1/etc/yum.repos.d" "$1/etc/dnf/vars"
  echo 14 >"$1/etc/dnf/vars/releasever"
}
