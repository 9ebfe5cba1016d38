## docker_container.running
shop:
  docker_container.running:
    - image: shop:1.2
    - port_bindings: ['127.0.0.1:8080:80']
    - binds: ['shop-data:/data']
    - environment: {MODE: live}
    - restart_policy: always

## docker_container.stopped
batch:
  docker_container.stopped

## docker_container.absent
old-shop:
  docker_container.absent:
    - force: True

## docker_image.present
shop:
  docker_image.present:
    - tag: '1.2'
    - build: /srv/shop

## docker_image.absent
shop:1.1:
  docker_image.absent

## docker_network.present
backend:
  docker_network.present:
    - subnet: 10.9.0.0/24
    - internal: True

## docker_network.absent
old-backend:
  docker_network.absent

## docker_volume.present
shop-data:
  docker_volume.present

## docker_volume.absent
scratch:
  docker_volume.absent
