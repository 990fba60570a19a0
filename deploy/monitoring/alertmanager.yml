route:
  receiver: webhook
  group_by: [alertname]
receivers:
  - name: webhook
    webhook_configs: [{url_file: /run/secrets/alert-url}]
