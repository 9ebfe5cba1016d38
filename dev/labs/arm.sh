# shellcheck shell=bash
# Building for aarch64 on Debian 12, and running the result.

from_debian() { # program, packages...
  command -v "$1" >/dev/null || { quiet_apt update && quiet_apt install -y "${@:2}"; }
}

# Unpacks Debian's own Rust into the lab, since Debian has its standard library for aarch64 too.
arm_rust() {
  local folder=$LAB/arm-rust packages
  [[ -e $folder/complete ]] && return
  rm -rf "$folder" && mkdir -p "$folder"/{lists/partial,debs}
  local apt=(-o "Dir::State::Lists=$folder/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 -o APT::Sandbox::User=root)
  quiet_apt "${apt[@]}" update
  # The names of the libraries change with each version.
  mapfile -t packages < <(apt-cache "${apt[@]}" depends --recurse --important rustc-web | grep -E '^(libstd-rust-web-[0-9.]+|libllvm[0-9]+)$')
  (cd "$folder/debs" && quiet_apt "${apt[@]}" download rustc-web libstd-rust-web-dev libstd-rust-web-dev:arm64 "${packages[@]}")
  for package in "$folder"/debs/*.deb; do dpkg-deb -x "$package" "$folder"; done
  rm -rf "$folder"/{lists,debs} && touch "$folder/complete"
}

for_arm() { # command...
  from_debian aarch64-linux-gnu-g++ g++-aarch64-linux-gnu libc6-dev-arm64-cross
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  if [[ ! -d $(rustc --print target-libdir --target aarch64-unknown-linux-gnu) ]]; then
    arm_rust
    export LD_LIBRARY_PATH=$LAB/arm-rust/usr/lib/x86_64-linux-gnu RUSTC=$LAB/arm-rust/usr/bin/rustc
  fi
  exec "$@"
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
