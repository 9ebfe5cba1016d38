database.conf:
  file.managed:
    - name: {{ grains.home }}/database.conf
    - contents: max_connections = 100
    - makedirs: True
