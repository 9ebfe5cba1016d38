## blockdev.formatted
/dev/data/shop:
  blockdev.formatted:
    - fs_type: xfs

## blockdev.tuned
/dev/sdb:
  blockdev.tuned:
    - read-ahead: 1024
