# All are in the lab's Debian image.
packages: [
  adduser, apt, base-files, base-passwd, bash, bsdutils, ca-certificates, coreutils, dash, dbus,
  debconf, debianutils, diffutils, dpkg, e2fsprogs, findutils, gpgv, grep, gzip, hostname,
  init-system-helpers, iproute2, libacl1, libc-bin, libc6, libcap2, libpam-modules, libssl3, login, mawk,
  mount, ncurses-base, openssh-client, openssh-server, openssl, passwd, perl-base, procps, python3, python3-minimal,
  sed, systemd, systemd-sysv, sysvinit-utils, tar, tzdata, ucf, util-linux, zlib1g, logsave
]
applications: 10
