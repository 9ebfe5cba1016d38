## grains.present
role:
  grains.present:
    - value: web

## grains.absent
role:
  grains.absent:
    - destructive: True

## grains.append
roles:
  grains.append:
    - value: cache

## grains.exists
role:
  grains.exists

## grains.list_present
roles:
  grains.list_present:
    - value: [web, cache]

## grains.list_absent
roles:
  grains.list_absent:
    - value: cache
