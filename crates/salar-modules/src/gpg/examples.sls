## gpg.present
EF03765F59EE904930C8A781553A82A058C0C795:
  gpg.present:
    - keyring: /etc/shop/trusted.gpg
    - source: https://example.com/key.asc
    - skip_keyserver: True

## gpg.absent
553A82A058C0C795:
  gpg.absent
