/srv/www/index.html:
  file.managed:
    - contents: Served by {{ grains.id }}
    - makedirs: True
