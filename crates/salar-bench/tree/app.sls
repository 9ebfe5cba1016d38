{%- from 'lib/map.jinja' import settings with context %}
{%- set name = sls.split('.')[-1] %}
{%- set app = settings(name) | load_json %}
{%- set home = pillar['root'] ~ '/' ~ name %}
{%- for folder in ['etc', 'log'] %}
{{ home }}/{{ folder }}:
  file.directory:
    - makedirs: True
    - mode: '0750'
{%- endfor %}
{%- for part in ['main', 'jobs', 'cache'] %}
{{ name }}-{{ part }}:
  file.managed:
    - name: {{ home }}/etc/{{ part }}.conf
    - source: salt://lib/app.conf.j2
    - template: jinja
    - mode: '0640'
    - context: {app_name: {{ name }}, app: {{ app | json }}}
    - require:
      - file: {{ home }}/etc
{%- endfor %}
{{ name }}-static:
  file.managed:
    - name: {{ home }}/etc/mime.types
    - source: salt://lib/mime.types
{{ name }}-env:
  file.managed:
    - name: {{ home }}/etc/env
    - contents: [PORT={{ app.port }}, DEBUG=0]
{{ name }}-edit:
  file.replace:
    - name: {{ home }}/etc/env
    - pattern: ^DEBUG=1
    - repl: DEBUG=0
{{ home }}/current:
  file.symlink:
    - target: {{ home }}/etc/main.conf
{{ name }}-reload:
  cmd.run:
    - name: touch {{ home }}/log/reloaded
    - onchanges:
      - file: {{ name }}-main
