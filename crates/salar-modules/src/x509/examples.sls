## x509.private_key_managed
/etc/ssl/private/shop.key:
  x509.private_key_managed:
    - algo: ec
    - keysize: 256

## x509.certificate_managed
/etc/ssl/certs/shop.pem:
  x509.certificate_managed:
    - signing_private_key: /etc/ssl/private/shop.key
    - CN: shop.example.com
    - days_valid: 90
    - days_remaining: 30
