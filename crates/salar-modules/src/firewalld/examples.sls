## firewalld.present
public:
  firewalld.present:
    - services: [ssh, https]
    - prune_services: True

## firewalld.service
salt:
  firewalld.service:
    - ports: [4505/tcp, 4506/tcp]
