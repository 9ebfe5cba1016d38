## iptables.append
allow-https:
  iptables.append:
    - chain: INPUT
    - protocol: tcp
    - dport: 443
    - jump: ACCEPT
    - save: True

## iptables.insert
allow-loopback:
  iptables.insert:
    - chain: INPUT
    - position: 1
    - in-interface: lo
    - jump: ACCEPT

## iptables.delete
allow-telnet:
  iptables.delete:
    - chain: INPUT
    - protocol: tcp
    - dport: 23
    - jump: ACCEPT

## iptables.chain_present
SHOP:
  iptables.chain_present:
    - table: filter

## iptables.chain_absent
SHOP:
  iptables.chain_absent:
    - table: filter

## iptables.flush
empty-shop-chain:
  iptables.flush:
    - chain: SHOP

## iptables.set_policy
forward-nothing:
  iptables.set_policy:
    - chain: FORWARD
    - policy: DROP
