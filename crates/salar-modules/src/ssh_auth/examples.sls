## ssh_auth.present
ada-key:
  ssh_auth.present:
    - user: deploy
    - source: salt://keys/ada.pub

## ssh_auth.absent
intern-key:
  ssh_auth.absent:
    - user: deploy
    - source: salt://keys/intern.pub

## ssh_auth.manage
deploy-keys:
  ssh_auth.manage:
    - user: deploy
    - ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ada
