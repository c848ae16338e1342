# Only a recent batch whose jobs are in no queue alerts.
rule_files: [../laravel-queue.rules.yml]
evaluation_interval: 1m
tests:
  - name: LaravelQueueBatchStuck fires after its hold
    interval: 1m
    input_series:
      - {series: 'laravel_queue_recent_stuck_batches{job="a", application="shop"}', values: 2x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: LaravelQueueBatchStuck, exp_alerts: []}
      - eval_time: 15m
        alertname: LaravelQueueBatchStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: a, application: shop}
            exp_annotations:
              summary: "Batch stuck: shop"
              description: Batches of shop are stuck (2 now). They wait for jobs that are not in any watched queue, so their then() and finally() callbacks will not run.
              fix: >-
                Find where the jobs went: a cleared queue, lost Redis data, or a job without the Batchable trait.
                Dispatch the missing work again, and cancel the batch.
              runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueBatchStuck.md

  - name: Batches that are done with failures, slow, or long since stuck are quiet
    interval: 1m
    input_series:
      - {series: 'laravel_queue_batches{job="a", application="shop", state="done_with_failures"}', values: 5x60}
      - {series: 'laravel_queue_batches{job="a", application="shop", state="stuck"}', values: 1x60}
      - {series: 'laravel_queue_batch_age_seconds{job="a", application="shop"}', values: 86400+60x60}
      - {series: 'laravel_queue_recent_stuck_batches{job="a", application="shop"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: LaravelQueueBatchStuck, exp_alerts: []}
