apiVersion: apps/v1
kind: StatefulSet
metadata: {name: doorpost-redis}
spec:
  serviceName: doorpost-redis
  selector: {matchLabels: {app: doorpost-redis}}
  template:
    metadata: {labels: {app: doorpost-redis}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:7.2.11-bookworm
          args: [redis-server, /etc/doorpost/redis.conf, --aclfile, /run/secrets/doorpost/redis.acl]
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: redis}}
          resources: {requests: {cpu: 100m, memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/doorpost}
            - {name: secrets, mountPath: /run/secrets/doorpost}
      volumes:
        - {name: settings, configMap: {name: doorpost, items: [{key: redis.conf, path: redis.conf}]}}
        - {name: secrets, secret: {secretName: doorpost, items: [{key: redis.acl, path: redis.acl}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: doorpost-redis}
spec:
  selector: {app: doorpost-redis}
  ports: [{name: redis, port: 6379}]
