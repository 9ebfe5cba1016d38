{#- Runs inside each worker instance. Only workers get the `queue` pillar. #}
/etc/worker.json:
  file.serialize:
    - dataset_pillar: queue
    - serializer: json
    - mode: '0600'

worker-reload:
  cmd.run:
    - name: echo "reloaded on $(hostname)"
    - onchanges:
      - file: /etc/worker.json
