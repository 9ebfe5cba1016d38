## lxd.present
web1:
  lxd.present:
    - image: images:debian/12
    - profiles: [default]
    - config: {limits.cpu: '2'}
    - running: True

## lxd.absent
web1:
  lxd.absent:
    - force: True

## lxd.running
web1:
  lxd.running

## lxd.stopped
web1:
  lxd.stopped:
    - timeout: 60

## lxd.sls_applied
web1:
  lxd.sls_applied:
    - mods: [nginx]

## lxd.network_present
shopnet:
  lxd.network_present:
    - config: {ipv4.address: 10.20.0.1/24, ipv4.nat: 'true'}

## lxd.network_absent
shopnet:
  lxd.network_absent

## lxd.profile_present
small:
  lxd.profile_present:
    - config: {limits.memory: 512MiB}

## lxd.profile_absent
small:
  lxd.profile_absent

## lxd.project_present
staging:
  lxd.project_present:
    - description: Copies of production

## lxd.project_absent
staging:
  lxd.project_absent

## lxd.snapshot_present
before-upgrade:
  lxd.snapshot_present:
    - instance: web1

## lxd.snapshot_absent
before-upgrade:
  lxd.snapshot_absent:
    - instance: web1

## lxd.storage_pool_present
scratch:
  lxd.storage_pool_present:
    - driver: dir

## lxd.storage_pool_absent
scratch:
  lxd.storage_pool_absent
