## group.present
deploy:
  group.present:
    - gid: 2000
    - addusers: [ada]

## group.absent
interns:
  group.absent
