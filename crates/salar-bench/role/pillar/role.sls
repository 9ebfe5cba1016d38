timezone: {name: Europe/Berlin, utc: true}

locale:
  present: [en_US.UTF-8 UTF-8]
  default: {name: en_US.UTF-8, requires: en_US.UTF-8 UTF-8}

users:
{%- for number in range(5) %}
  operator{{ number }}:
    fullname: Operator {{ number }}
    shell: /bin/bash
    groups: [users, adm]
    sudouser: true
    sudo_rules: ['ALL=(root) /usr/bin/systemctl']
    ssh_auth:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBenchBenchBenchBenchBenchBenchBenchBenchBe{{ number }} operator{{ number }}
{%- endfor %}

sudoers:
  groups: {sudo: ['ALL=(ALL) ALL']}
  # The users formula adds this line too, so the two agree.
  defaults:
    generic: [env_reset, 'secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"']

sshd_config:
  PermitRootLogin: 'no'
  PasswordAuthentication: 'no'
  Subsystem: sftp /usr/lib/openssh/sftp-server

openssh:
  banner_string: This machine is managed.

cron:
  tasks:
{%- for number in range(5) %}
    report{{ number }}: {name: /usr/bin/true {{ number }}, user: root, minute: {{ number }}, hour: 3}
{%- endfor %}

logrotate:
  jobs:
{%- for number in range(5) %}
    application{{ number }}:
      path: [/var/log/application{{ number }}/*.log]
      config: [weekly, missingok, rotate 4, compress]
{%- endfor %}
