shop.conf:
  file.managed:
    - name: {{ grains.home }}/shop.conf
    - source: salt://web/shop.conf
    - template: jinja
    - makedirs: True
