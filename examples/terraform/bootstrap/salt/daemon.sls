{#- Runs salar as a master or a minion. #}
{% set role = pillar['role'] %}

settings:
  file.managed:
    - name: /etc/salt/{{ role }}
    - contents: {{ pillar['settings'] | json | yaml_encode }}
    - mode: '0600'
    - makedirs: True
    - show_changes: False

unit:
  file.managed:
    - name: /etc/systemd/system/salar-{{ role }}.service
    - contents: |
        [Service]
        ExecStart=/usr/local/bin/salar {{ role }}
        Restart=on-failure
        KillMode=process

        [Install]
        WantedBy=multi-user.target

{#- A new instance has an address before it has booted. #}
booted:
  cmd.run:
    - name: until systemctl is-system-running | grep -Eq 'running|degraded'; do sleep 0.2; done
    - unless: systemctl is-system-running | grep -Eq 'running|degraded'
    - timeout: 120

daemon:
  service.running:
    - name: salar-{{ role }}
    - enable: True
    - watch:
      - file: settings
      - file: unit
