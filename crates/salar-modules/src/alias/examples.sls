## alias.present
postmaster:
  alias.present:
    - target: ops@example.com

## alias.absent
webmaster:
  alias.absent
