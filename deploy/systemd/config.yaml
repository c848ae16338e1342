# Goes in /etc/laravel-queue-exporter/. Anyone can read it, so secrets come from credentials.conf.
applications:
  shop:
    connections:
      redis:
        driver: redis
        url: redis://:${file:/run/credentials/laravel-queue-exporter.service/redis-password}@127.0.0.1:6379/0
        retry_after: 90
        worker_timeout: 60
alerts:
  receivers:
    - type: pagerduty
      routing_key: ${file:/run/credentials/laravel-queue-exporter.service/pagerduty-key}
