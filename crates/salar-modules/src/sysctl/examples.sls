## sysctl.present
net.ipv4.ip_forward:
  sysctl.present:
    - value: 1
