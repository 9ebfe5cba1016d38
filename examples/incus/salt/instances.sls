{#- Runs on the machine that can reach Incus. `--pillar server=lxd` does the same with LXD. #}
{%- set server = pillar.get('server', 'incus') %}

{%- for role, count in pillar['instances'].items() %}
{%- for number in range(1, count + 1) %}
{%- set name = '%s-%s%d' % (pillar['prefix'], role, number) %}

{{ name }}-present:
  {{ server }}.present:
    - name: {{ name }}
    - image: {{ pillar['image'] }}
    - config:
        user.role: {{ role }}
    - running: True

{{ name }}-configured:
  {{ server }}.sls_applied:
    - name: {{ name }}
    - mods: {{ role }}
    - require:
      - {{ name }}-present
{%- endfor %}
{%- endfor %}
