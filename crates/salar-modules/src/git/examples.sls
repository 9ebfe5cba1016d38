## git.latest
https://git.example.com/shop.git:
  git.latest:
    - target: /srv/shop
    - rev: main
    - user: deploy

## git.cloned
https://git.example.com/shop.git:
  git.cloned:
    - target: /srv/shop
    - branch: main

## git.config_set
user.email:
  git.config_set:
    - value: deploy@example.com
    - user: deploy
    - global: True

## git.config_unset
http.proxy:
  git.config_unset:
    - repo: /srv/shop

## git.detached
https://example.com/shop.git:
  git.detached:
    - rev: v1.2.0
    - target: /srv/shop

## git.present
/srv/git/shop.git:
  git.present:
    - shared: group
