## cron.present
/usr/local/bin/backup:
  cron.present:
    - identifier: backup
    - hour: 3
    - minute: 15

## cron.absent
/usr/local/bin/backup:
  cron.absent:
    - identifier: backup

## cron.env_present
MAILTO:
  cron.env_present:
    - value: ops@example.com

## cron.env_absent
MAILTO:
  cron.env_absent:
    - user: deploy

## cron.file
salt://cron/deploy.crontab:
  cron.file:
    - user: deploy
