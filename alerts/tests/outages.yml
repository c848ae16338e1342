# What the rules do when a source, a replica or the whole exporter goes away.
rule_files: [../laravel-queue.rules.yml]
evaluation_interval: 1m
tests:
  - name: LaravelQueueExporterDown fires for the deployment that is down, whatever its job is called
    interval: 1m
    input_series:
      - {series: 'up{job="a", env="prod", instance="1"}', values: 1x4 0x60 1x5}
      - {series: 'laravel_queue_build_info{job="a", env="prod", instance="1", version="1"}', values: 1x4 stale _x60 1x5}
      - {series: 'up{job="a", env="staging", instance="2"}', values: 1x70}
      - {series: 'laravel_queue_build_info{job="a", env="staging", instance="2", version="1"}', values: 1x70}
      - {series: 'up{job="laravel-web", instance="3"}', values: 0x70}
    alert_rule_test:
      - {eval_time: 6m, alertname: LaravelQueueExporterDown, exp_alerts: []}
      - eval_time: 7m
        alertname: LaravelQueueExporterDown
        exp_alerts: &prod-down
          - exp_labels: {severity: critical, job: a, env: prod}
            exp_annotations:
              summary: "Exporter down: a"
              description: No replica of the exporter answers Prometheus, or its target is gone. The queues that it watches cannot raise alerts.
              fix: Start the exporter, or fix Prometheus's scrape of it. Alerts that were firing stay firing until then.
              runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueExporterDown.md
      - {eval_time: 65m, alertname: LaravelQueueExporterDown, exp_alerts: *prod-down}
      - {eval_time: 66m, alertname: LaravelQueueExporterDown, exp_alerts: []}

  - name: LaravelQueueExporterDown fires for a target that has vanished, and keeps firing
    interval: 1m
    input_series:
      - {series: 'up{job="a", env="prod", instance="1"}', values: 1x4 stale}
      - {series: 'laravel_queue_build_info{job="a", env="prod", instance="1", version="1"}', values: 1x4 stale}
      - {series: 'laravel_queue_build_info{job="a", env="staging", instance="2", version="1"}', values: 1x70}
    alert_rule_test:
      - {eval_time: 7m, alertname: LaravelQueueExporterDown, exp_alerts: *prod-down}
      - {eval_time: 70m, alertname: LaravelQueueExporterDown, exp_alerts: *prod-down}

  - name: The only exporter going down is one alert
    interval: 1m
    input_series:
      - {series: 'up{job="a", env="prod", instance="1"}', values: 1x4 0x30}
      - {series: 'laravel_queue_build_info{job="a", env="prod", instance="1", version="1"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 7m, alertname: LaravelQueueExporterDown, exp_alerts: *prod-down}
      - {eval_time: 30m, alertname: LaravelQueueExporterDown, exp_alerts: *prod-down}

  - name: LaravelQueueExporterDown fires until an exporter is scraped for the first time
    interval: 1m
    input_series:
      - {series: 'laravel_queue_build_info{job="a", env="prod", instance="1", version="1"}', values: _x5 1x5}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 2m
        exp_samples:
          - {labels: 'ALERTS{alertname="LaravelQueueExporterDown", alertstate="firing", severity="critical", exporter="none"}', value: 1}
      - {expr: ALERTS, eval_time: 5m, exp_samples: []}

  - name: LaravelQueueExporterDown is quiet while one replica is down, and when the other is upgraded
    interval: 1m
    input_series:
      - {series: 'up{job="a", instance="1", pod="x"}', values: 1x4 0x25}
      - {series: 'laravel_queue_build_info{job="a", instance="1", pod="x", version="1"}', values: 1x4 stale}
      - {series: 'up{job="a", instance="2", pod="y"}', values: 1x9 stale}
      - {series: 'laravel_queue_build_info{job="a", instance="2", pod="y", version="1"}', values: 1x9 stale}
      - {series: 'up{job="a", instance="3", pod="z"}', values: _x11 1x20}
      - {series: 'laravel_queue_build_info{job="a", instance="3", pod="z", version="2"}', values: _x11 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 30m, exp_samples: []}

  - name: LaravelQueueExporterDown is quiet when a rollout changes a target label
    interval: 1m
    input_series:
      - {series: 'laravel_queue_build_info{job="a", instance="1", node="old", version="1"}', values: 1x20 stale}
      - {series: 'laravel_queue_build_info{job="a", instance="2", node="new", version="1"}', values: _x20 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: A stall stays firing, with no number, while its source and then the exporter are down
    interval: 1m
    input_series:
      - series: 'laravel_queue_stalled_seconds{job="a", instance="1", application="shop", connection="redis", queue="mail"}'
        values: 400 460 stale _x27 0
      - series: 'laravel_queue_source_up{job="a", instance="1", application="shop", connection="redis", server="r:6379", source="queues"}'
        values: 1 1 0x7 stale _x19 1
      - {series: 'laravel_queue_build_info{job="a", instance="1", version="1"}', values: 1x9 stale _x19 1}
    alert_rule_test:
      - eval_time: 9m
        alertname: LaravelQueueStalled
        exp_alerts: &held
          - exp_labels: {severity: critical, job: a, application: shop, connection: redis, queue: mail}
            exp_annotations:
              summary: "Stalled: shop/redis/mail"
              description: The values behind this alert cannot be read now. It stays firing until they can be read again.
              fix: >-
                Check that a worker is running for this queue (queue:work --queue=...). Check that the app is not in
                maintenance mode. If workers are running, restart them: they may be on an old release, or on the old
                primary after a failover.
              runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueStalled.md
      - {eval_time: 29m, alertname: LaravelQueueStalled, exp_alerts: *held}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 29m
        exp_samples:
          - {labels: '{alertname="LaravelQueueStalled"}', value: 1}
          - {labels: '{alertname="LaravelQueueSourceDown"}', value: 1}
          - {labels: '{alertname="LaravelQueueExporterDown"}', value: 1}
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: Six failures seen by each of two replicas are six, not twelve
    interval: 1m
    input_series:
      - {series: 'laravel_queue_recent_failures{instance="1", application="shop", connection="redis", queue="mail", job_class="A", reason="exception"}', values: 6 6}
      - {series: 'laravel_queue_recent_failures{instance="2", application="shop", connection="redis", queue="mail", job_class="A", reason="exception"}', values: 6 6}
    alert_rule_test:
      - {eval_time: 1m, alertname: LaravelQueueFailuresHigh, exp_alerts: []}
