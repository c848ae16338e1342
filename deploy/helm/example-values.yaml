# helm install queues deploy/helm/laravel-queue-exporter --values deploy/helm/example-values.yaml
image:
  repository: registry.example.com/laravel-queue-exporter

existingSecret: queue-monitor # holds REDIS_PASSWORD and DB_PASSWORD
config: |
  applications:
    shop:
      connections:
        redis:
          driver: redis
          url: redis://:${REDIS_PASSWORD}@redis.shop.svc:6379/0
          retry_after: 90
          worker_timeout: 60
      failed_jobs:
        url: mysql://monitor:${DB_PASSWORD}@mysql.shop.svc/shop

# kube-prometheus-stack selects by the name of its own release.
serviceMonitor:
  labels: {release: kube-prometheus-stack}
prometheusRule:
  labels: {release: kube-prometheus-stack}
