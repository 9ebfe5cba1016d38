{% for package in pillar['packages'] %}
{{ package }}:
  pkg.installed
{% endfor %}

{% for number in range(pillar['applications']) %}
{% set application = 'app%d' % number %}
{{ application }}:
  user.present:
    - shell: /bin/bash
    - groups: [users]
  service.running:
    - enable: True
    - watch:
      - file: /etc/systemd/system/{{ application }}.service
      - file: /etc/{{ application }}/*

/etc/systemd/system/{{ application }}.service:
  file.managed:
    - contents: |
        [Service]
        User={{ application }}
        ExecStart=sleep infinity
        [Install]
        WantedBy=multi-user.target

{% for part in range(9) %}
/etc/{{ application }}/{{ part }}.conf:
  file.managed:
    - source: salt://settings.conf.jinja
    - template: jinja
    - context: {application: {{ application }}, part: {{ part }}}
    - user: {{ application }}
    - mode: '0640'
    - makedirs: True
{% endfor %}
{% endfor %}
