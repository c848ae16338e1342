# Only a lock that is known to have no job alerts, and only once that has lasted.
rule_files: [../laravel-queue.rules.yml]
evaluation_interval: 1m
tests:
  - name: LaravelQueueLockOrphaned fires after its hold, stays while the store is down, and ends with the key
    interval: 1m
    input_series:
      - {series: 'laravel_queue_locks{job="a", application="shop", job_class="Sync", kind="unique", state="orphaned"}', values: 1x20 stale}
      - {series: 'laravel_queue_source_up{job="a", application="shop", server="redis:6379", source="locks"}', values: 1x20 0x9 1x9}
    alert_rule_test:
      - {eval_time: 14m, alertname: LaravelQueueLockOrphaned, exp_alerts: []}
      - eval_time: 15m
        alertname: LaravelQueueLockOrphaned
        exp_alerts:
          - exp_labels: &labels {severity: warning, job: a, application: shop, job_class: Sync, kind: unique}
            exp_annotations:
              summary: "Lock orphaned: shop/Sync/unique"
              description: Sync in shop holds unique locks with no expiry (1 now). Their jobs are not in any watched queue.
              fix: &fix >-
                First check that no worker is still running the job. Run laravel-queue-exporter status with the
                source options, not --url, to get the command that deletes only that key.
                Then give the lock an expiry, with uniqueFor or expireAfter().
              runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLockOrphaned.md
      - eval_time: 28m
        alertname: LaravelQueueLockOrphaned
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "Lock orphaned: shop/Sync/unique"
              fix: *fix
              runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLockOrphaned.md
              description: The values behind this alert cannot be read now. It stays firing until they can be read again.
      - {eval_time: 35m, alertname: LaravelQueueLockOrphaned, exp_alerts: []}

  - name: Unconfirmed and expiring locks are quiet
    interval: 1m
    input_series:
      - {series: 'laravel_queue_locks{job="a", application="shop", job_class="Sync", kind="unique", state="unconfirmed"}', values: 900x60}
      - {series: 'laravel_queue_locks{job="a", application="shop", job_class="Sync", kind="overlap", state="expiring"}', values: 9x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: LaravelQueueLockOrphaned, exp_alerts: []}
