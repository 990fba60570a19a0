apiVersion: 1
providers:
  - {name: Doorpost, type: file, options: {path: /etc/dashboards}}
