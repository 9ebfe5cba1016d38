base:
  '*': [role]
