# See docs/deployment.md. Every port is on loopback until you choose otherwise.
name: doorpost

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]

services:
  doorpost:
    <<: *service
    image: doorpost:cpu
    build: {context: ../.., dockerfile: deploy/Dockerfile, args: {KIND: cpu}}
    init: true
    cap_drop: [ALL]
    depends_on: [redis]
    environment:
      DOORPOST_CONFIG: /etc/doorpost/doorpost.toml
      DOORPOST_REDIS_URL: redis://redis
      DOORPOST_REDIS_PASSWORD_FILE: /run/secrets/redis-password
      DOORPOST_HTTP__METRICS_TOKEN_FILE: /run/secrets/metrics-token
    ports: [127.0.0.1:8350:8350]
    secrets: [camera-password, redis-password, metrics-token]
    # Whatever is read again while it runs is mounted by its folder. The mount of a single file keeps
    # the old one when an editor saves by renaming.
    volumes: [data:/data, ../settings:/etc/doorpost:ro]

  demo:
    profiles: [demo]
    image: doorpost:demo
    build: {context: ../.., dockerfile: deploy/Dockerfile, args: {KIND: demo}}
    command: [demo]
    init: true
    tty: true  # in a terminal it loops
    environment:
      DOORPOST_HTTP__PUBLIC_URL: http://127.0.0.1:8351
      DOORPOST_HTTP__METRICS_TOKEN_FILE: /run/secrets/metrics-token
    networks: {default: {aliases: [doorpost]}}
    ports: [127.0.0.1:8351:8350]
    secrets: [metrics-token]

  redis:
    <<: *service
    image: redis:7.2.11-bookworm
    command: [redis-server, /etc/redis.conf, --aclfile, /run/secrets/redis.acl]
    ports: [127.0.0.1:6379:6379]
    secrets: [redis.acl]
    volumes: [redis:/data, ../redis.conf:/etc/redis.conf:ro]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    secrets: [metrics-token]
    volumes: [prometheus:/prometheus, ../monitoring:/etc/prometheus:ro]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    secrets: [alert-url]
    volumes: [../monitoring:/etc/alertmanager:ro]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/dashboard.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: [127.0.0.1:3000:3000]
    secrets: [grafana-password]
    volumes:
      - grafana:/var/lib/grafana
      - ../monitoring/grafana/datasource.yml:/etc/grafana/provisioning/datasources/doorpost.yml:ro
      - ../monitoring/grafana/provider.yml:/etc/grafana/provisioning/dashboards/doorpost.yml:ro
      - ../monitoring/grafana:/etc/dashboards:ro

secrets:
  alert-url: {file: secrets/alert-url}
  camera-password: {file: secrets/camera-password}
  grafana-password: {file: secrets/grafana-password}
  metrics-token: {file: secrets/metrics-token}
  redis-password: {file: secrets/redis-password}
  redis.acl: {file: secrets/redis.acl}

volumes: {data: {}, grafana: {}, prometheus: {}, redis: {}}
