rule_files: [laravel-queue.rules.yml]
scrape_configs:
  - job_name: laravel-queues
    scrape_interval: 5s
    static_configs:
      - targets: ["exporter:19727"]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
