## mysql_database.present
shop:
  mysql_database.present:
    - character_set: utf8mb4

## mysql_database.absent
test:
  mysql_database.absent

## mysql_user.present
shop:
  mysql_user.present:
    - password: {{ pillar.get('password', 'secret')
    - json }}

## mysql_user.absent
old:
  mysql_user.absent

## mysql_grants.present
shop uses its database:
  mysql_grants.present:
    - grant: select, insert, update, delete
    - database: shop.*
    - user: shop

## mysql_grants.absent
reports does not write:
  mysql_grants.absent:
    - grant: insert
    - database: shop.*
    - user: reports

## mysql_query.run
first visit:
  mysql_query.run:
    - database: shop
    - query: SELECT NOW()
    - output: /var/lib/shop/first
    - overwrite: False

## mysql_query.run_file
schema:
  mysql_query.run_file:
    - database: shop
    - query_file: /usr/share/shop/schema.sql
