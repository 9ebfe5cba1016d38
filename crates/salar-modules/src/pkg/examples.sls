## pkg.installed
web-packages:
  pkg.installed:
    - pkgs: [nginx, rsync]

## pkg.latest
openssl:
  pkg.latest:
    - refresh: True

## pkg.removed
telnet:
  pkg.removed

## pkg.purged
apache2:
  pkg.purged

## pkg.held
postgresql-15:
  pkg.held

## pkg.unheld
postgresql-15:
  pkg.unheld

## pkg.uptodate
all-packages:
  pkg.uptodate:
    - refresh: True

## pkg.group_installed
Development Tools:
  pkg.group_installed
