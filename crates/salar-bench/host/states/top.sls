base:
  '*': [host]
