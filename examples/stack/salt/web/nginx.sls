nginx-light:
  pkg.installed

nginx:
  service.running:
    - reload: True
    - require:
      - pkg: nginx-light
