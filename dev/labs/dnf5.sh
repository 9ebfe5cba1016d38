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

# The name holds a digest of the recipe, so an edit to the recipe makes a new image.
dnf5_image() {
  local name
  name=dnf5-$(sha256sum <"${SELF%/*}/labs/dnf5.sh" | cut -c-8)
  alive incus || die "the dnf5 image needs: dev/lab up incus"
  exec 9>"$LAB/$name.lock" && flock 9
  if ! incus image info "$name" &>/dev/null; then
    image "$name" dnf5
    incus -q image import "$LAB/$name.tar" --alias "$name" >&2
    rm "$LAB/$name.tar"
  fi
  echo "$name"
}
