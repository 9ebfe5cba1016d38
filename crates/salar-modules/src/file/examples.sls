## file.absent
/etc/nginx/sites-enabled/default:
  file.absent

## file.accumulated
/etc/haproxy/haproxy.cfg:
  file.managed:
    - source: salt://haproxy/haproxy.cfg
    - template: jinja

shop-backends:
  file.accumulated:
    - filename: /etc/haproxy/haproxy.cfg
    - text: server shop1 192.0.2.11:8080
    - require_in:
      - file: /etc/haproxy/haproxy.cfg

## file.append
/etc/bash.bashrc:
  file.append:
    - text: export HISTSIZE=10000

## file.blockreplace
/etc/hosts:
  file.blockreplace:
    - marker_start: '# BEGIN shop'
    - marker_end: '# END shop'
    - content: 192.0.2.20 db
    - append_if_not_found: True

## file.comment
/etc/fstab:
  file.comment:
    - regex: ^/swapfile

## file.copy
/etc/shop.conf:
  file.copy:
    - source: /usr/share/shop/shop.conf.example

## file.directory
/var/lib/shop:
  file.directory:
    - user: shop
    - mode: '0750'
    - makedirs: True

## file.exists
/etc/ssl/private/shop.key:
  file.exists

## file.hardlink
/srv/ftp/shop.tar.gz:
  file.hardlink:
    - target: /srv/releases/shop-2.1.tar.gz

## file.keyvalue
/etc/ssh/sshd_config:
  file.keyvalue:
    - key: PermitRootLogin
    - value: 'no'
    - separator: ' '
    - append_if_not_found: True

## file.line
/etc/shop.conf:
  file.line:
    - mode: ensure
    - content: workers = 4
    - after: ^\[server\]

## file.managed
/etc/nginx/nginx.conf:
  file.managed:
    - source: salt://nginx/nginx.conf
    - template: jinja
    - user: root
    - mode: '0644'

## file.missing
/etc/nologin:
  file.missing

## file.mknod
/srv/jail/dev/null:
  file.mknod:
    - ntype: c
    - major: 1
    - minor: 3
    - mode: '0666'

## file.patch
/opt/shop/cart.py:
  file.patch:
    - source: salt://shop/cart.patch

## file.prepend
/etc/motd:
  file.prepend:
    - text: This machine belongs to operations.

## file.pruned
/var/spool/shop:
  file.pruned:
    - ignore_errors: True

## file.recurse
/srv/www:
  file.recurse:
    - source: salt://site/files
    - file_mode: '0644'
    - dir_mode: '0755'

## file.rename
/etc/shop/shop.conf:
  file.rename:
    - source: /etc/shop.conf
    - makedirs: True

## file.replace
/etc/ssh/sshd_config:
  file.replace:
    - pattern: ^#?PasswordAuthentication .*
    - repl: PasswordAuthentication no
    - append_if_not_found: True

## file.serialize
/etc/docker/daemon.json:
  file.serialize:
    - serializer: json
    - dataset:
        log-driver: journald

## file.symlink
/etc/nginx/sites-enabled/shop:
  file.symlink:
    - target: /etc/nginx/sites-available/shop

## file.tidied
/var/log/shop:
  file.tidied:
    - age: 30
    - matches: ['.*\.gz']

## file.touch
/var/lib/shop/ready:
  file.touch:
    - makedirs: True

## file.uncomment
/etc/locale.gen:
  file.uncomment:
    - regex: en_GB\.UTF-8

## file.cached
https://example.com/shop-1.2.tar.gz:
  file.cached:
    - source_hash: https://example.com/SHA256SUMS
    - source_hash_sig: https://example.com/SHA256SUMS.asc

## file.not_cached
https://example.com/shop-1.1.tar.gz:
  file.not_cached

## file.decode
/etc/shop/logo.gif:
  file.decode:
    - encoded_data: R0lGODlhAQABAAAAACw=

## file.retention_schedule
/var/backups/shop:
  file.retention_schedule:
    - retain: {most_recent: 5, first_of_day: 7, first_of_month: all}
    - strptime_format: shop-%Y%m%d-%H%M.tar.gz
