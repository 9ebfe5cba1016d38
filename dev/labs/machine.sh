# shellcheck shell=bash
# An emulated machine, for what needs a kernel of its own: the device mapper and SELinux.

machine_disk() {
  local folder=$LAB/machine
  exec 9>"$LAB/machine.lock" && flock 9
  [[ ! -e $folder/disk ]] || return 0
  rm -rf --one-file-system "$folder" && mkdir -p "$folder"
  # The kernel needs no initial RAM disk, so none is made.
  INITRD=No mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io --aptopt='Acquire::Check-Valid-Until "false"' \
    --include=e2fsprogs,kmod,linux-image-cloud-amd64,lvm2,mount,policycoreutils,selinux-policy-default,selinux-utils \
    bookworm "$folder/root" "$(mirror)" >&2
  cp "$folder"/root/boot/vmlinuz-* "$folder/kernel"
  printf '%s\n' '#!/bin/sh' 'export PATH=/case:/usr/sbin:/usr/bin DM_DISABLE_UDEV=1' \
    'mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t tmpfs run /run' \
    'until [ -e /dev/nvme0n4 ]; do sleep 0.1; done; mount -o ro /dev/nvme0n2 /case' \
    'cd /case && sh run >/dev/ttyS1 2>&1' 'stty -F /dev/ttyS1 >/dev/null; echo b >/proc/sysrq-trigger' >"$folder/root/start"
  chmod +x "$folder/root/start" && mkdir "$folder/root/case"
  mkfs.ext4 -q -d "$folder/root" "$folder/part" 1G >&2
  rm -rf --one-file-system "$folder/root" && mv "$folder/part" "$folder/disk"
}

# Runs FOLDER/run in the machine, which sees FOLDER as /case, and prints its output. /dev/nvme0n3 and 4 are empty disks.
machine() { # folder
  command -v qemu-system-x86_64 >/dev/null || from_debian qemu-system-x86_64 -t bookworm-backports qemu-system-x86
  (machine_disk)
  local work disks=() number=0 disk
  work=$(mktemp -d)
  mkfs.ext4 -q -d "$1" "$work/case" "$(($(du -sm "$1" | cut -f1) + 100))M" >&2
  truncate -s 200M "$work/one" "$work/two"
  for disk in "$LAB/machine/disk,snapshot=on" "$work/case" "$work/one" "$work/two"; do
    disks+=(-drive "if=none,id=d$((++number)),format=raw,file=$disk" -device "nvme-ns,drive=d$number,nsid=$number")
  done
  timeout 600 qemu-system-x86_64 -accel tcg -cpu max -m 1024 -nic none -display none -no-reboot -device nvme,serial=lab "${disks[@]}" \
    -serial "file:$work/console" -serial "file:$work/output" -kernel "$LAB/machine/kernel" \
    -append 'root=/dev/nvme0n1 rw rootwait console=ttyS0 panic=-1 security=selinux init=/start' >&2
  [[ -s $work/output ]] || tail -n 20 "$work/console" >&2
  tr -d '\r' <"$work/output"
  rm -rf "$work"
}
