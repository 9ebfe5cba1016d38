## ini.options_present
/etc/shop.ini:
  ini.options_present:
    - sections:
        server: {port: 8080}

## ini.options_absent
/etc/shop.ini:
  ini.options_absent:
    - sections:
        server: [debug]

## ini.sections_present
/etc/shop.ini:
  ini.sections_present:
    - sections: [cache]

## ini.sections_absent
/etc/shop.ini:
  ini.sections_absent:
    - sections: [legacy]
