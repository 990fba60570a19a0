# A set, so that each outbox outlasts its pod. Cameras follow the number of replicas by themselves.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: doorpost-workers, labels: {app: doorpost}}
spec:
  serviceName: doorpost-workers
  replicas: 2
  selector: {matchLabels: {app: doorpost, part: workers}}
  template:
    metadata: {labels: {app: doorpost, part: workers}}
    spec:
      containers:
        - name: doorpost
          args: [worker, --workers=1]
          resources: {requests: {cpu: "1", memory: 700Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: doorpost-workers}
spec:
  clusterIP: None
  selector: {app: doorpost, part: workers}
  ports: [{name: http, port: 8350}]
