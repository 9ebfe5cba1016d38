# shellcheck shell=bash
# What the bridge is tested on: Salt's extensions, and an image with the programs that bridged modules drive.

rootfs_bridge() {
  bootstrap "$1" "busybox-static docker.io firewalld libarchive-tools makepkg pacman-package-manager supervisor" tree "$1/srv/debs"
  # Each test starts the one that it needs.
  systemctl -q --root "$1" disable containerd docker docker.socket firewalld supervisor
}

# Prints a folder for PYTHONPATH. It holds no Salt.
extensions() {
  local folder=$LAB/extensions pip
  pip=$("$SELF" salt)/pip
  if [[ ! -e $folder/complete ]]; then
    rm -rf "$folder"
    "$pip" install --quiet --no-deps --target "$folder" saltext.vault==1.8.0 saltext.dockermod==0.1.3 'docker==7.*' 'mako==1.*' >&2
    touch "$folder/complete"
  fi
  echo "$folder"
}
