## pkgrepo.managed
shop-repository:
  pkgrepo.managed:
    - name: deb [signed-by=/etc/apt/keyrings/shop.gpg] https://apt.example.com stable main
    - file: /etc/apt/sources.list.d/shop.list
    - key_url: salt://shop/shop.gpg
    - aptkey: False

## pkgrepo.absent
deb https://apt.example.com oldstable main:
  pkgrepo.absent
