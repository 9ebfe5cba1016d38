## locale.present
en_GB.UTF-8:
  locale.present

## locale.system
en_GB.UTF-8:
  locale.system
