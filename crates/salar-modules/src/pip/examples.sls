## pip.installed
gunicorn >= 22:
  pip.installed:
    - bin_env: /srv/shop/venv

## pip.removed
nose:
  pip.removed:
    - bin_env: /srv/shop/venv

## pip.uptodate
shop-packages:
  pip.uptodate:
    - bin_env: /srv/shop/venv
