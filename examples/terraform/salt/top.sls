base:
  '*-web':
    - web
