name: stack
image: images:debian/12
servers: 2
