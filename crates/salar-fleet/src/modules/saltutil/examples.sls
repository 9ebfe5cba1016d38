## saltutil.sync_all
sync-everything:
  saltutil.sync_all:
    - refresh: True

## saltutil.sync_grains
sync-grains:
  saltutil.sync_grains

## saltutil.sync_modules
sync-modules:
  saltutil.sync_modules

## saltutil.sync_resources
sync-resources:
  saltutil.sync_resources

## saltutil.sync_states
sync-states:
  saltutil.sync_states

## saltutil.sync_utils
sync-utils:
  saltutil.sync_utils

## saltutil.sync_beacons
sync-beacons:
  saltutil.sync_beacons

## saltutil.sync_engines
sync-engines:
  saltutil.sync_engines

## saltutil.sync_renderers
sync-renderers:
  saltutil.sync_renderers

## saltutil.sync_returners
sync-returners:
  saltutil.sync_returners

## saltutil.sync_sdb
sync-sdb:
  saltutil.sync_sdb
