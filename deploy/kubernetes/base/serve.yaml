# More than one replica needs PostgreSQL: add `database-url` to the secret.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: doorpost, labels: {app: doorpost}}
spec:
  serviceName: doorpost
  replicas: 1
  selector: {matchLabels: {app: doorpost, part: serve}}
  template:
    metadata: {labels: {app: doorpost, part: serve}}
    spec:
      containers:
        - name: doorpost
          args: [serve]
          resources: {requests: {cpu: 250m, memory: 700Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: doorpost}
spec:
  selector: {app: doorpost, part: serve}
  ports: [{name: http, port: 8350}]
