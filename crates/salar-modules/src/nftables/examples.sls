## nftables.table_present
filter:
  nftables.table_present

## nftables.table_absent
old:
  nftables.table_absent

## nftables.chain_present
input:
  nftables.chain_present:
    - table_type: filter
    - hook: input
    - priority: 0

## nftables.chain_absent
spare:
  nftables.chain_absent

## nftables.append
web:
  nftables.append:
    - chain: input
    - proto: tcp
    - dport: 80, 443
    - jump: accept

## nftables.insert
known:
  nftables.insert:
    - chain: input
    - connstate: established,related
    - jump: accept

## nftables.delete
telnet:
  nftables.delete:
    - chain: input
    - proto: tcp
    - dport: 23
    - jump: accept

## nftables.flush
start afresh:
  nftables.flush:
    - chain: output

## nftables.set_policy
closed:
  nftables.set_policy:
    - chain: input
    - policy: drop
