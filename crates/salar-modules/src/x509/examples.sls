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

## x509.csr_managed
/etc/ssl/shop.csr:
  x509.csr_managed:
    - private_key: /etc/ssl/private/shop.key
    - CN: shop.example.com
    - subjectAltName: DNS:shop.example.com

## x509.crl_managed
/srv/www/ca.crl:
  x509.crl_managed:
    - signing_private_key: /etc/pki/ca.key
    - signing_cert: /etc/pki/ca.pem
    - revoked:
      - serial_number: '01:33:7A'
        extensions: {CRLReason: keyCompromise}
    - extensions: {cRLNumber: auto}

## x509.pem_managed
/usr/local/share/ca-certificates/own.crt:
  x509.pem_managed:
    - text: /etc/pki/ca.pem
