base:
  '*':
    - site
  '*-worker*':
    - queue
