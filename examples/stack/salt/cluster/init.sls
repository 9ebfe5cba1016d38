{#- `salar apply cluster` builds the stack, and gives the Pods of a Kubernetes cluster a name for its servers. #}
include:
  - stack

# The manifest is rendered when this state runs, so the instances have their addresses by then.
cluster:
  kubernetes.manifest_present:
    - source: salt://cluster/web.yaml
    - template: jinja
    - namespace: {{ pillar.name }}
    - require:
      - sls: stack
