## archive.extracted
/opt/shop:
  archive.extracted:
    - source: salt://shop/shop-2.1.tar.gz
    - user: shop
    - group: shop
