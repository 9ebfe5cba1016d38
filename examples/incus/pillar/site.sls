prefix: demo
image: images:debian/12
instances:
  web: 2
  worker: 1
greeting: Hello from salar
