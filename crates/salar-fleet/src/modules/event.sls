## event.send
shop/deployed:
  event.send:
    - data: {version: '2.1'}

## event.fire_master
shop/deployed:
  event.fire_master:
    - data: {version: '2.1'}

## event.wait
/etc/shop.conf:
  file.managed:
    - source: salt://shop/shop.conf

shop/reconfigured:
  event.wait:
    - watch:
      - file: /etc/shop.conf
