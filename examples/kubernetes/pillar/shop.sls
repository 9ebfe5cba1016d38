shop:
  namespace: salar-demo
  replicas: 2
  image: nginx:1.27
  password: only-an-example
