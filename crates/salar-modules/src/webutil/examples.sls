## webutil.user_exists
ann:
  webutil.user_exists:
    - password: {{ pillar.get('password', 'secret')
    - json }}
    - htpasswd_file: /etc/apache2/users
    - options: B
    - update: True

## webutil.user_absent
bob:
  webutil.user_absent:
    - htpasswd_file: /etc/apache2/users
