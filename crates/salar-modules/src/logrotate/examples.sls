## logrotate.set
keep more of wtmp:
  logrotate.set:
    - key: /var/log/wtmp
    - value: rotate
    - setting: 6
