# shellcheck shell=bash
# mgmt, the peer of the drift benchmark. Debian has had it since trixie, so it runs with that release's libraries.

# Prints the path of a script that runs it.
mgmt_program() {
  local root=$LAB/mgmt libraries
  if [[ ! -x $root/run-mgmt ]]; then
    from_debian mmdebstrap mmdebstrap >&2
    rm -rf "$root"
    mmdebstrap --quiet --variant=extract --include=mgmt --aptopt='Acquire::Check-Valid-Until "false"' \
      --keyring=/usr/share/keyrings/debian-archive-keyring.gpg trixie "$root" "$(mirror)" >&2
    libraries=$root/usr/lib/$(uname -m)-linux-gnu
    printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' "$libraries"/ld-linux-*.so.? "$libraries" "$root/usr/bin/mgmt" >"$root/run-mgmt"
    chmod +x "$root/run-mgmt"
  fi
  echo "$root/run-mgmt"
}
