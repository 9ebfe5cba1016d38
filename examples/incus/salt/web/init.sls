{#- Runs inside each web instance, with that instance's grains and pillar. #}
/srv/www/index.html:
  file.managed:
    - source: salt://web/index.html.jinja
    - template: jinja
    - makedirs: True
