## host.present
db.example.com:
  host.present:
    - ip: 192.0.2.20

## host.absent
old-db.example.com:
  host.absent:
    - ip: 192.0.2.19

## host.only
192.0.2.20:
  host.only:
    - hostnames: [db.example.com, db]
