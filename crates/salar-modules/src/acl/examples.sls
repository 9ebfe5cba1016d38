## acl.present
/srv/www:
  acl.present:
    - acl_type: user
    - acl_name: deploy
    - perms: rwx

## acl.absent
/srv/www:
  acl.absent:
    - acl_type: user
    - acl_name: intern

## acl.list_present
/srv/www:
  acl.list_present:
    - acl_type: group
    - acl_names: [web, ops]
    - perms: rx

## acl.list_absent
/srv/www:
  acl.list_absent:
    - acl_type: user
    - acl_names: [intern, guest]
