name: stack
# A Debian or an Ubuntu, whose apt has nginx.
image: images:debian/12
servers: 2
pool: default
subnet: 10.20.30.1/24
# These profiles give the instances their root disks.
profiles: [default]
