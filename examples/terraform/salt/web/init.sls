/srv/www/index.html:
  file.managed:
    - contents: <p>Served by {{ grains['id'] }}.</p>
    - makedirs: True
