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
