## environ.setenv
DEBIAN_FRONTEND:
  environ.setenv:
    - value: noninteractive
