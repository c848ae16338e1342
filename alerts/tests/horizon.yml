# Horizon's alerts over time: a deploy, an outage, an unserved queue, and what its records prove.
rule_files: [../laravel-queue.rules.yml]
evaluation_interval: 1m
tests:
  - name: A deploy's gap raises nothing
    interval: 1m
    input_series:
      - {series: 'laravel_queue_horizon_down_seconds{application="shop"}', values: 0 60 120 180 0x20}
      - {series: 'laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default"}', values: 0 0 120 180 0x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: LaravelQueueHorizonDown, exp_alerts: []}
      - {eval_time: 12m, alertname: LaravelQueueHorizonDown, exp_alerts: []}

  - name: An outage is one page for Horizon's queues, and a queue with other workers pages for itself
    interval: 1m
    input_series:
      - {series: 'laravel_queue_horizon_down_seconds{application="shop"}', values: 0+60x20}
      - {series: 'laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default"}', values: 0+60x20}
      - {series: 'laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="mail"}', values: 0+60x20}
      - {series: 'laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default"}', values: 0+60x20}
      - {series: 'laravel_queue_stalled_seconds{application="shop", connection="redis", queue="mail"}', values: 0+60x20}
      - {series: 'laravel_queue_stalled_seconds{application="shop", connection="database", queue="default"}', values: 0+60x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", application="shop"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="LaravelQueueHorizonDown", alertstate="firing", severity="critical", application="shop"}', value: 1}
          - {labels: 'ALERTS{alertname="LaravelQueueStalled", alertstate="firing", severity="critical", application="shop", connection="database", queue="default"}', value: 1}

  - name: An outage with no work waiting is a warning, which resolves when Horizon is forgotten
    interval: 1m
    input_series:
      - {series: 'laravel_queue_horizon_down_seconds{application="shop"}', values: 60+60x15 stale}
      - {series: 'laravel_queue_source_up{application="shop", server="redis:6379", source="horizon"}', values: 1x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", application="shop"}
        eval_time: 10m
        exp_samples:
          - {labels: 'ALERTS{alertname="LaravelQueueHorizonDown", alertstate="firing", severity="warning", application="shop"}', value: 1}
      - {expr: 'ALERTS{application="shop"}', eval_time: 17m, exp_samples: []}

  - name: Only a queue that stays unserved is named
    interval: 1m
    input_series:
      - {series: 'laravel_queue_horizon_unserved_jobs{application="shop", connection="redis", queue="forgotten"}', values: 4x10}
      - {series: 'laravel_queue_horizon_unserved_jobs{application="shop", connection="redis", queue="cron"}', values: 4 4 0 4 4 0 4 4}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", application="shop"}
        eval_time: 7m
        exp_samples:
          - {labels: 'ALERTS{alertname="LaravelQueueHorizonQueueUnserved", alertstate="firing", severity="warning", application="shop", connection="redis", queue="forgotten"}', value: 1}

  - name: A proof warns from its first sample, and until it is no longer recent
    interval: 1m
    input_series:
      - {series: 'laravel_queue_recent_double_runs{application="shop", connection="redis", queue="default", job_class="A"}', values: 1x3 0x3}
      - {series: 'laravel_queue_recent_failed_but_finished{application="shop", connection="redis", queue="default", job_class="B"}', values: 1x3 0x3}
      - {series: 'laravel_queue_source_up{application="shop", server="redis:6379", source="horizon"}', values: 1x7}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", application="shop"}
        eval_time: 0m
        exp_samples:
          - {labels: 'ALERTS{alertname="LaravelQueueJobRanTwice", alertstate="firing", severity="warning", application="shop", connection="redis", queue="default", job_class="A"}', value: 1}
          - {labels: 'ALERTS{alertname="LaravelQueueFailedJobFinished", alertstate="firing", severity="warning", application="shop", connection="redis", queue="default", job_class="B"}', value: 1}
      - {expr: 'ALERTS{application="shop"}', eval_time: 5m, exp_samples: []}
