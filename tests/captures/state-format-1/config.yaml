interval: 1
applications:
  shop:
    connections:
      redis:
        driver: redis
        url: redis://127.0.0.1:25448/0
        prefix: laravel_database_
        retry_after: 4
      database:
        driver: database
        url: mysql://laravel:test-database-password@127.0.0.1:26687/shop1
        retry_after: 90
    failed_jobs:
      url: mysql://laravel:test-database-password@127.0.0.1:26687/shop1
    batches:
      url: mysql://laravel:test-database-password@127.0.0.1:26687/shop1
    horizon:
      url: redis://127.0.0.1:25448/0
      prefix: 'shop_horizon:'
    locks:
      url: redis://127.0.0.1:25448/0
      prefix: 'laravel_database_cache:'
alerts:
  receivers:
  - type: pagerduty
    url: http://127.0.0.1:27387/v2/enqueue
    routing_key: 5ecre7000000000000000000000000aa
  overrides:
  - alert: LaravelQueueStalled
    threshold: 0
