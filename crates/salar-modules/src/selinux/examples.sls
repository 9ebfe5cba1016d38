## selinux.mode
enforcing:
  selinux.mode

## selinux.boolean
httpd_can_network_connect:
  selinux.boolean:
    - value: True
    - persist: True

## selinux.module
telnet:
  selinux.module:
    - module_state: disabled

## selinux.module_install
/usr/share/shop/shop.pp:
  selinux.module_install

## selinux.module_remove
old_shop:
  selinux.module_remove

## selinux.fcontext_policy_present
/srv/shop(/.*)?:
  selinux.fcontext_policy_present:
    - sel_type: httpd_sys_content_t

## selinux.fcontext_policy_absent
/srv/old(/.*)?:
  selinux.fcontext_policy_absent

## selinux.fcontext_policy_applied
/srv/shop:
  selinux.fcontext_policy_applied:
    - recursive: True

## selinux.port_policy_present
tcp/8081:
  selinux.port_policy_present:
    - sel_type: http_port_t

## selinux.port_policy_absent
tcp/8082:
  selinux.port_policy_absent
