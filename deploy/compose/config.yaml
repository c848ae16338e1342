# The exporter's config file. Prometheus does the alerting here, so it has no receivers.
applications:
  shop:
    connections:
      redis:
        driver: redis
        url: redis://:${file:/run/secrets/redis-password}@host.docker.internal:6379/0
        retry_after: 90
        worker_timeout: 60
