apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  PASSWORD: {{ pillar.shop.password | json }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ pillar.shop.replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: {{ pillar.shop.image }}
          envFrom:
            - secretRef: {name: database}
