## user.present
ada:
  user.present:
    - fullname: Ada Lovelace
    - shell: /bin/bash
    - groups: [sudo]

## user.absent
intern:
  user.absent:
    - purge: True
