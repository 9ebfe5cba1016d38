base:
  '*':
    - timezone
    - locale
    - users
    - sudoers
    - openssh
    - openssh.config
    - openssh.banner
    - cron
    - logrotate
    - logrotate.jobs
