site:
  title: Hello from salar
  port: 8080
  pages: [index, about]
