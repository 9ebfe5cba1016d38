## npm.installed
typescript@5.6.3:
  npm.installed

## npm.removed
left-pad:
  npm.removed:
    - dir: /srv/shop

## npm.bootstrap
/srv/shop:
  npm.bootstrap:
    - user: shop

## npm.cache_cleaned
cache:
  npm.cache_cleaned
