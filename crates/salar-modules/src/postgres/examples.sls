## postgres_database.present
shop:
  postgres_database.present:
    - owner: shop
    - encoding: UTF8

## postgres_database.absent
shop_test:
  postgres_database.absent

## postgres_extension.present
pg_trgm:
  postgres_extension.present:
    - maintenance_db: shop

## postgres_extension.absent
hstore:
  postgres_extension.absent:
    - maintenance_db: shop

## postgres_group.present
readers:
  postgres_group.present

## postgres_group.absent
interns:
  postgres_group.absent

## postgres_privileges.present
readers:
  postgres_privileges.present:
    - object_name: orders
    - object_type: table
    - privileges: [SELECT]
    - maintenance_db: shop

## postgres_privileges.absent
readers:
  postgres_privileges.absent:
    - object_name: payments
    - object_type: table
    - privileges: [SELECT]
    - maintenance_db: shop

## postgres_schema.present
reports:
  postgres_schema.present:
    - dbname: shop
    - owner: shop

## postgres_schema.absent
legacy:
  postgres_schema.absent:
    - dbname: shop

## postgres_user.present
shop:
  postgres_user.present:
    - login: True
    - groups: readers

## postgres_user.absent
intern:
  postgres_user.absent

## postgres_cluster.present
reports:
  postgres_cluster.present:
    - version: 15
    - port: 5433

## postgres_cluster.absent
old:
  postgres_cluster.absent:
    - version: 13

## postgres_initdb.present
/srv/pgdata:
  postgres_initdb.present:
    - auth: peer

## postgres_language.present
plperl:
  postgres_language.present:
    - maintenance_db: shop

## postgres_language.absent
plpython3u:
  postgres_language.absent:
    - maintenance_db: shop

## postgres_tablespace.present
fast:
  postgres_tablespace.present:
    - directory: /srv/ssd/pg
    - options: {random_page_cost: 1.1}

## postgres_tablespace.absent
slow:
  postgres_tablespace.absent
