## salt.state
deploy-web:
  salt.state:
    - tgt: web*
    - sls: [shop]
    - batch: 2

## salt.function
restart-nginx:
  salt.function:
    - name: service.restart
    - tgt: web*
    - arg: [nginx]

## salt.runner
fileserver.update:
  salt.runner

## salt.wheel
forget-web9:
  salt.wheel:
    - name: key.delete
    - match: web9

## salt.wait_for_event
salt/minion/*/start:
  salt.wait_for_event:
    - id_list: [web1, web2]
    - timeout: 300

## salt.wait_for_minion
web1:
  salt.wait_for_minion:
    - timeout: 300
