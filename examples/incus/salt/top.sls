base:
  '*':
    - instances
