{#- Everything goes below one folder, which `--pillar root=DIR` moves. #}
{%- set root = pillar.get('root', '/tmp/salar-hello-' ~ grains['username']) %}
{%- set site = pillar['site'] %}

site-folder:
  file.directory:
    - name: {{ root | json }}
    - makedirs: True

site-config:
  file.managed:
    - name: {{ (root ~ '/site.conf') | json }}
    - source: salt://site/files/site.conf.jinja
    - template: jinja
    - mode: '0640'
    - context: {{ site | json }}
    - require:
      - file: site-folder

{%- for page in site.pages %}

page-{{ page }}:
  file.managed:
    - name: {{ (root ~ '/' ~ page ~ '.html') | json }}
    - contents: <h1>{{ site.title }}</h1><p>{{ page | capitalize }}</p>
    - require:
      - file: site-folder
{%- endfor %}

site-reload:
  cmd.run:
    - name: echo "now on port {{ site.port }}"
    - onchanges:
      - file: site-config
