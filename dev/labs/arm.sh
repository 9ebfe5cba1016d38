# shellcheck shell=bash
# Building for aarch64 on Debian 12, and running the result.

from_debian() { # program, packages...
  command -v "$1" >/dev/null || { quiet_apt update && quiet_apt install -y "${@:2}"; }
}

for_arm() { # command...
  from_debian aarch64-linux-gnu-g++ g++-aarch64-linux-gnu libc6-dev-arm64-cross
  rustup --quiet target add aarch64-unknown-linux-gnu >&2
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc exec "$@"
}

# Prints the path of a script that runs an aarch64 program. Installing the emulator would register it with the kernel.
emulated() { # program
  local folder=$LAB/qemu
  if [[ ! -x $folder/usr/bin/qemu-aarch64-static ]]; then
    mkdir -p "$folder" && quiet_apt update
    (cd "$folder" && quiet_apt -o APT::Sandbox::User=root download qemu-user-static && dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/qemu-aarch64-static && rm ./*.deb)
  fi
  printf '#!/bin/bash\nexec %q %q "$@"\n' "$folder/usr/bin/qemu-aarch64-static" "$(realpath "$1")" >"$folder/salar"
  chmod +x "$folder/salar" && echo "$folder/salar"
}
