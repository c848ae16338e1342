# Check it with: REDIS_PASSWORD=x DB_PASSWORD=x laravel-queue-exporter check-config docs/example.yaml

listen: 127.0.0.1:19727
interval: 5s                      # durations: 90, 90s, 5m, 1h

# web:                            # see security.md
#   tls_server_config: {cert_file: tls/server.crt, key_file: tls/server.key}
#   basic_auth_users:
#     prometheus: ${file:/run/secrets/scrape-password}

limits:
  queues: 500                     # label values for each application
  job_classes: 200
  sql_connections: 10             # for each server

applications:
  shop:                           # the application label
    labels: {team: web}           # on its alerts, for routing
    connections:                  # named as in config/queue.php
      redis: &shop-redis
        driver: redis
        url: redis://:${REDIS_PASSWORD}@127.0.0.1:6379/0
        prefix: shop_database_    # leave out to discover it; "" for none
        retry_after: 90
        worker_timeout: 60        # queue:work --timeout
        worker_tries: 3           # queue:work --tries
      redis-long:
        <<: *shop-redis           # the same store, with a longer lease
        retry_after: 30m
        worker_timeout: 25m
        queues: [transcode]       # all other queues belong to the first connection
    failed_jobs:
      url: mysql://monitor:${DB_PASSWORD}@127.0.0.1/shop
      table: failed_jobs
    batches:
      url: mysql://monitor:${DB_PASSWORD}@127.0.0.1/shop
      interval: 5m                # up to 24h; failed_jobs takes one too
    horizon:                      # like cache and locks, looked for in the default places if left out
      url: redis://:${REDIS_PASSWORD}@127.0.0.1:6379/0
      prefix: "shop_horizon:"

  blog:
    connections:
      database:
        driver: database
        url: pgsql://monitor:${DB_PASSWORD}@127.0.0.1/blog
        table: jobs
        retry_after: 90
        workers:                  # one item for each queue:work line
          - {queues: [high, low], timeout: 60, tries: 3}

  # wiki:
  #   path: /var/www/wiki/current # all is read from the app; any other key overrides what was read
  #   workers: [/etc/supervisor/conf.d/wiki.conf]

alerts:                           # see alerting.md
  overrides:                      # for each alert, the first that matches wins
    - {alert: LaravelQueueStalled, match: {queue: transcode}, threshold: 30m}
  silences:
    - {match: {application: blog}, until: 2027-03-01T06:00:00Z, reason: migration}
  receivers:
    - {type: alertmanager, urls: ["http://127.0.0.1:9093"]}
    # - {type: pagerduty, routing_key: "${PAGERDUTY_KEY}"}
