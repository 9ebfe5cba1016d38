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

## lxd.image_present
base:
  lxd.image_present:
    - image: images:debian/12

## lxd.image_absent
base:
  lxd.image_absent

## lxd.network_acl_present
web:
  lxd.network_acl_present:
    - ingress:
      - {action: allow, protocol: tcp, destination_port: '80,443'}

## lxd.network_acl_absent
web:
  lxd.network_acl_absent

## lxd.network_forward_present
192.0.2.10:
  lxd.network_forward_present:
    - network: shopnet
    - ports:
      - {protocol: tcp, listen_port: 80, target_address: 10.20.0.10}

## lxd.network_forward_absent
192.0.2.10:
  lxd.network_forward_absent:
    - network: shopnet

## lxd.server_configured
settings:
  lxd.server_configured:
    - config: {images.auto_update_interval: 24}

## lxd.volume_present
uploads:
  lxd.volume_present:
    - pool: default
    - config: {size: 10GiB}

## lxd.volume_absent
uploads:
  lxd.volume_absent:
    - pool: default
