## ssh_known_hosts.present
git.example.com:
  ssh_known_hosts.present:
    - user: deploy
    - enc: ssh-ed25519
    - key: AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f

## ssh_known_hosts.absent
old-git.example.com:
  ssh_known_hosts.absent:
    - user: deploy
