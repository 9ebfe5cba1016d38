## virtualenv.managed
/srv/shop/venv:
  virtualenv.managed:
    - requirements: salt://shop/requirements.txt
    - user: deploy

## virtualenv.manage
/srv/tools/venv:
  virtualenv.manage:
    - pip_pkgs: [httpie]
