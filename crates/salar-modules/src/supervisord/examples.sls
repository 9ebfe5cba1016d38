## supervisord.running
worker:
  supervisord.running:
    - update: True

## supervisord.dead
'batch:':
  supervisord.dead
