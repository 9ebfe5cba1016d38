# Each minion of the example has a folder of its own in place of a machine. The grain `home` names it.
motd:
  file.managed:
    - name: {{ grains.home }}/motd
    - contents: This machine is managed by salar.
    - makedirs: True
