## mount.mounted
/srv/data:
  mount.mounted:
    - device: /dev/vdb1
    - fstype: ext4
    - opts: noatime
    - mkmnt: True

## mount.unmounted
/srv/data:
  mount.unmounted:
    - persist: True

## mount.swap
/swapfile:
  mount.swap

## mount.fstab_present
/dev/vdb1:
  mount.fstab_present:
    - fs_file: /srv/data
    - fs_vfstype: ext4
    - mount: False

## mount.fstab_absent
/dev/vdb1:
  mount.fstab_absent:
    - fs_file: /srv/data
