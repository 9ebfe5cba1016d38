## lvm.pv_present
/dev/sdb:
  lvm.pv_present

## lvm.pv_absent
/dev/sdc:
  lvm.pv_absent

## lvm.vg_present
data:
  lvm.vg_present:
    - devices: [/dev/sdb]

## lvm.vg_absent
old:
  lvm.vg_absent

## lvm.lv_present
shop:
  lvm.lv_present:
    - vgname: data
    - size: 20G
    - resizefs: True

## lvm.lv_absent
scratch:
  lvm.lv_absent:
    - vgname: data
