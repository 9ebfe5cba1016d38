## incus.present
web1:
  incus.present:
    - image: images:debian/12
    - profiles: [default]
    - config: {limits.cpu: '2'}
    - running: True

## incus.absent
web1:
  incus.absent:
    - force: True

## incus.running
web1:
  incus.running

## incus.stopped
web1:
  incus.stopped:
    - timeout: 60

## incus.sls_applied
web1:
  incus.sls_applied:
    - mods: [nginx]

## incus.network_present
shopnet:
  incus.network_present:
    - config: {ipv4.address: 10.20.0.1/24, ipv4.nat: 'true'}

## incus.network_absent
shopnet:
  incus.network_absent

## incus.profile_present
small:
  incus.profile_present:
    - config: {limits.memory: 512MiB}

## incus.profile_absent
small:
  incus.profile_absent

## incus.project_present
staging:
  incus.project_present:
    - description: Copies of production

## incus.project_absent
staging:
  incus.project_absent

## incus.snapshot_present
before-upgrade:
  incus.snapshot_present:
    - instance: web1

## incus.snapshot_absent
before-upgrade:
  incus.snapshot_absent:
    - instance: web1

## incus.storage_pool_present
scratch:
  incus.storage_pool_present:
    - driver: dir

## incus.storage_pool_absent
scratch:
  incus.storage_pool_absent
