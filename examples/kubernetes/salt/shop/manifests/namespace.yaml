apiVersion: v1
kind: Namespace
metadata:
  name: {{ pillar.shop.namespace }}
