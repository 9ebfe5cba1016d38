{%- set names = [] %}
{%- for number in range(1, pillar.servers + 1) %}
{%- set name = '%s-web%d' % (pillar.name, number) %}
{%- do names.append(name) %}

{{ name }}-present:
  incus.present:
    - name: {{ name }}
    - image: {{ pillar.image }}
    - running: True
    - wait_for_network: True

{{ name }}-configured:
  incus.sls_applied:
    - name: {{ name }}
    - mods: web
    - require:
      - {{ name }}-present
{%- endfor %}

# The manifest is rendered when this state runs, so the instances have their addresses by then.
cluster:
  kubernetes.manifest_present:
    - source: salt://cluster/web.yaml
    - template: jinja
    - namespace: {{ pillar.name }}
    - template_context:
        instances: {{ names | json }}
    - require:
      - incus: '*-configured'
