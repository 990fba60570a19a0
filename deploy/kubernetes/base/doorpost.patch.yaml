# What the workers and `serve` have in common.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any}
spec:
  podManagementPolicy: Parallel
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8350"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: doorpost
          image: doorpost
          env:
            - {name: DOORPOST_CONFIG, value: /etc/doorpost/doorpost.toml}
            - {name: DOORPOST_REDIS_URL, value: "redis://doorpost-redis"}
            - {name: DOORPOST_REDIS_PASSWORD_FILE, value: /run/secrets/doorpost/redis-password}
            - {name: DOORPOST_HTTP__METRICS_TOKEN_FILE, value: /run/secrets/doorpost/metrics-token}
            - name: DOORPOST_DATABASE_URL
              valueFrom: {secretKeyRef: {name: doorpost, key: database-url, optional: true}}
          ports: [{name: http, containerPort: 8350}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 180}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 10}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/doorpost}
            - {name: secrets, mountPath: /run/secrets/doorpost}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: settings, configMap: {name: doorpost}}
        - {name: secrets, secret: {secretName: doorpost}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
