## service.running
/etc/nginx/nginx.conf:
  file.managed:
    - source: salt://nginx/nginx.conf

nginx:
  service.running:
    - enable: True
    - reload: True
    - watch:
      - file: /etc/nginx/nginx.conf

## service.dead
apache2:
  service.dead:
    - enable: False

## service.enabled
fstrim.timer:
  service.enabled

## service.disabled
apt-daily.timer:
  service.disabled

## service.masked
rpcbind:
  service.masked

## service.unmasked
rpcbind:
  service.unmasked
