# shellcheck shell=bash
# The image of the twin tests: "debian" with more programs, and with its repositories inside it.

TWIN_INSTALLED="debconf-utils gnupg dnf dnf-plugins-core createrepo-c rpm acl cron kmod locales tzdata sudo"
TWIN_OFFERED="nginx-light rsync tree logrotate"
TWIN_INSTALLED+=" iptables patch"
TWIN_OFFERED+=" git postgresql python3-pip virtualenv dnsmasq-base bind9-dnsutils"

rootfs_twin() {
  bootstrap "$1" "$TWIN_INSTALLED" "$TWIN_OFFERED" "$1/srv/debs"
  chroot "$1" bash -es <"${SELF%/*}/labs/demo-packages.sh" >&2
}

# The name holds a digest of the recipe, so an edit to the recipe makes a new image.
twin_image() {
  local name
  name=twin-$(cat "${SELF%/*}"/labs/{images,twin,demo-packages}.sh | sha256sum | cut -c-8)
  alive incus || die "the twin image needs: dev/lab up incus"
  exec 9>"$LAB/$name.lock" && flock 9
  if ! incus image info "$name" &>/dev/null; then
    image "$name" twin
    incus -q image import "$LAB/$name.tar" --alias "$name" >&2
    rm "$LAB/$name.tar"
  fi
  echo "$name"
}
