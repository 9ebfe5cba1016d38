## debconf.set
postfix:
  debconf.set:
    - data:
        postfix/mailname: {type: string, value: mail.example.com}

## debconf.set_file
postfix-answers:
  debconf.set_file:
    - source: salt://mail/postfix.debconf
