## module.run
refresh-package-index:
  module.run:
    - pkg.refresh_db: []

## module.wait
/etc/shop.conf:
  file.managed:
    - source: salt://shop/shop.conf

restart-shop:
  module.wait:
    - service.restart:
      - name: shop
    - watch:
      - file: /etc/shop.conf

## module.watch
/etc/shop.conf:
  file.managed:
    - source: salt://shop/shop.conf

reload-shop:
  module.watch:
    - service.reload:
      - name: shop
    - watch:
      - file: /etc/shop.conf
