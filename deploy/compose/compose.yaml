# The exporter, Prometheus, Alertmanager and Grafana. See docs/deployment.md for the secrets that it needs.
name: laravel-queues

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # rotates, unlike the default

# Ports are published on loopback: only Grafana has a login, and Docker's ports bypass the host's firewall.
services:
  exporter:
    <<: *service
    build: ../..
    command: [serve, --config, /etc/laravel-queue-exporter/config.yaml]
    read_only: true
    mem_limit: 512m
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:19727:19727"] # where runbook links lead
    secrets: [redis-password]
    volumes:
      - ./config.yaml:/etc/laravel-queue-exporter/config.yaml:ro
      - exporter:/var/lib/laravel-queue-exporter

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
    read_only: true
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ${RULE_FILE:-../../alerts/laravel-queue.rules.yml}:/etc/prometheus/laravel-queue.rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    secrets:
      - {source: pagerduty-key, target: /etc/alertmanager/pagerduty-key}
      - {source: slack-url, target: /etc/alertmanager/slack-url}
    volumes:
      - ../../alerts/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      # Not a file: an empty one would leave Grafana's default password in place.
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put a password for Grafana in .env}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/laravel-queue.yml:ro
      - ../../dashboards/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../dashboards/grafana:/var/lib/grafana/dashboards/laravel-queue:ro
      - grafana:/var/lib/grafana

secrets:
  redis-password: {file: secrets/redis-password}
  pagerduty-key: {file: secrets/pagerduty-key}
  slack-url: {file: secrets/slack-url}

volumes:
  exporter:
  prometheus:
  alertmanager:
  grafana:
