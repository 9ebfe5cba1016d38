## kmod.present
br_netfilter:
  kmod.present:
    - persist: True

## kmod.absent
pcspkr:
  kmod.absent:
    - persist: True
