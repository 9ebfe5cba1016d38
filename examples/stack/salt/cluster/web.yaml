apiVersion: v1
kind: Namespace
metadata:
  name: {{ pillar.name }}
---
# Pods reach the instances under the name `web`.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  clusterIP: None
  ports:
    - port: 80
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web
  labels:
    kubernetes.io/service-name: web
addressType: IPv4
ports:
  - port: 80
endpoints:
{%- for number in range(1, pillar.servers + 1) %}
{%- set name = '%s-web%d' % (pillar.name, number) %}
  - hostname: {{ name }}
    addresses: [{{ salt['incus.addresses'](name).ipv4 }}]
{%- endfor %}
