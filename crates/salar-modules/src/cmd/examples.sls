## cmd.run
make-dh-parameters:
  cmd.run:
    - name: openssl dhparam -out /etc/ssl/dh.pem 2048
    - creates: /etc/ssl/dh.pem

## cmd.script
set-up-shop:
  cmd.script:
    - source: salt://shop/setup.sh
    - args: --quiet
    - creates: /var/lib/shop/ready

## cmd.wait
/etc/aliases:
  file.managed:
    - source: salt://mail/aliases

newaliases:
  cmd.wait:
    - watch:
      - file: /etc/aliases

## cmd.watch
/etc/default/grub:
  file.managed:
    - source: salt://boot/grub

update-grub:
  cmd.watch:
    - watch:
      - file: /etc/default/grub

## cmd.wait_script
/etc/shop/search.conf:
  file.managed:
    - source: salt://shop/search.conf

reindex-shop:
  cmd.wait_script:
    - source: salt://shop/reindex.sh
    - watch:
      - file: /etc/shop/search.conf
