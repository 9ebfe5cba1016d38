{#- A network, a volume, some web servers that share it, and a balancer before them. main.tf builds the same. #}
{%- set network, volume = pillar.name ~ '-br', pillar.name ~ '-site' %}
{%- set servers = [] %}
{%- for number in range(1, pillar.servers + 1) %}
{%-   do servers.append('%s-web%d' % (pillar.name, number)) %}
{%- endfor %}

{{ network }}:
  incus.network_present:
    - config:
        ipv4.address: {{ pillar.subnet }}
        ipv4.nat: True
        ipv6.address: none

{{ volume }}:
  incus.volume_present:
    - pool: {{ pillar.pool }}

{%- for name in servers + [pillar.name ~ '-balancer'] %}

{{ name }}-present:
  incus.present:
    - name: {{ name }}
    - image: {{ pillar.image }}
    - profiles: {{ pillar.profiles | json }}
    - limits: {memory: 512MiB}
    - devices:
        eth0: {type: nic, name: eth0, network: {{ network }}}
        {%- if name in servers %}
        site: {type: disk, path: /srv/www, pool: {{ pillar.pool }}, source: {{ volume }}}
        {%- endif %}
    - running: True
    - wait_for_network: True
    - require:
      - {{ network }}
      - {{ volume }}

{{ name }}-configured:
  incus.sls_applied:
    - name: {{ name }}
    {%- if name in servers %}
    - mods: web.server
    {%- else %}
    - mods: web.balancer
    {#- The addresses are looked up when this state runs, and reach the balancer's states as pillar. #}
    - addresses: {{ servers | json }}
    {%- endif %}
    - require:
      - {{ name }}-present
      {%- for server in servers if name not in servers %}
      - {{ server }}-present
      {%- endfor %}
{%- endfor %}
