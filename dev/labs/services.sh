# shellcheck shell=bash
# The image of the twins in `services`: the servers and tools that built-in states drive. Each test starts the one that it needs.

SERVICES="apache2 busybox-static createrepo-c docker.io firewalld gnupg logrotate mariadb-server nftables npm postgresql"
SERVICES+=" policycoreutils-python-utils python3-gnupg python3-pymysql rabbitmq-server rpm ruby selinux-policy-default supervisor"
SERVICES+=" git unzip zip zypper"

rootfs_services() {
  bootstrap "$1" "$SERVICES" tree "$1/srv/debs"
  systemctl -q --root "$1" disable apache2 containerd docker docker.socket epmd.socket firewalld mariadb postgresql rabbitmq-server supervisor
}
