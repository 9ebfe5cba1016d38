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

## incus.image_present
base:
  incus.image_present:
    - image: images:debian/12

## incus.image_absent
base:
  incus.image_absent

## incus.network_acl_present
web:
  incus.network_acl_present:
    - ingress:
      - {action: allow, protocol: tcp, destination_port: '80,443'}

## incus.network_acl_absent
web:
  incus.network_acl_absent

## incus.network_forward_present
192.0.2.10:
  incus.network_forward_present:
    - network: shopnet
    - ports:
      - {protocol: tcp, listen_port: 80, target_address: 10.20.0.10}

## incus.network_forward_absent
192.0.2.10:
  incus.network_forward_absent:
    - network: shopnet

## incus.server_configured
settings:
  incus.server_configured:
    - config: {images.auto_update_interval: 24}

## incus.volume_present
uploads:
  incus.volume_present:
    - pool: default
    - config: {size: 10GiB}

## incus.volume_absent
uploads:
  incus.volume_absent:
    - pool: default
