## apache.configfile
/etc/apache2/sites-available/shop.conf:
  apache.configfile:
    - config: [VirtualHost: {this: '*:80', ServerName: shop.example.com}]

## apache_conf.enabled
security:
  apache_conf.enabled

## apache_conf.disabled
serve-cgi-bin:
  apache_conf.disabled

## apache_module.enabled
rewrite:
  apache_module.enabled

## apache_module.disabled
status:
  apache_module.disabled

## apache_site.enabled
shop:
  apache_site.enabled

## apache_site.disabled
000-default:
  apache_site.disabled
