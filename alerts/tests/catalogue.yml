# Generated from the alert catalogue. Run with `promtool test rules FILE`.
rule_files:
- ../laravel-queue.rules.yml
evaluation_interval: 1m
tests:
- name: LaravelQueueLeaseBreached (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_lease_breaches{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      timeout="unsafe", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseBreached
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job_class: App\Jobs\TranscodeVideo
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Lease breached: shop/redis/default/App\Jobs\TranscodeVideo'
        description: A job (class App\Jobs\TranscodeVideo) outlived retry_after on shop/redis/default (1 in the
          last hour). It may run twice, or be recorded as failed while it runs.
        fix: Raise retry_after above the job's timeout, or move the job to its own connection and queue. If the
          timeout is unknown, the cause may also be a killed worker. Give the exporter --worker-timeout to tell
          the two apart.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLeaseBreached.md
- name: LaravelQueueLeaseBreached (critical) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_lease_breaches{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      timeout="unsafe", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseBreached
    exp_alerts: []
- name: LaravelQueueJobAbandoned (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_lease_breaches{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      timeout="safe", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueJobAbandoned
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job_class: App\Jobs\TranscodeVideo
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Job abandoned: shop/redis/default/App\Jobs\TranscodeVideo'
        description: The lease of a job (class App\Jobs\TranscodeVideo) ran out on shop/redis/default (1 in the
          last hour). Its timeout is shorter than the lease, so the worker timed out, died or hung. A duplicate
          is still possible.
        fix: Look in the worker's log for a timeout, a fatal error or a kill. If the worker is still running, check
          that PHP has pcntl and that the job's network calls have timeouts.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueJobAbandoned.md
- name: LaravelQueueJobAbandoned (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_lease_breaches{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      timeout="safe", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueJobAbandoned
    exp_alerts: []
- name: LaravelQueueLeaseUnverified (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_suspect_leases{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseUnverified
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Lease unverified: shop/redis/default'
        description: Jobs on shop/redis/default may have run twice (1 in the last hour). Their deadlines passed
          while their leases could not be watched.
        fix: Check in the app whether these jobs did their work twice. Do not retry them. The exporter's log names
          each, after "Lease unverified".
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLeaseUnverified.md
- name: LaravelQueueLeaseUnverified (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_suspect_leases{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseUnverified
    exp_alerts: []
- name: LaravelQueueLeaseNearExpiry (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_duplicate_risk_jobs{application="shop", connection="redis", queue="default", reason="near_expiry",
      job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseNearExpiry
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Lease near expiry: shop/redis/default'
        description: Jobs on shop/redis/default have used over 80% of their lease (1). No known timeout will stop
          them in time.
        fix: Raise retry_after above the longest run, or give the job a timeout below retry_after.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLeaseNearExpiry.md
- name: LaravelQueueLeaseNearExpiry (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_duplicate_risk_jobs{application="shop", connection="redis", queue="default", reason="near_expiry",
      job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseNearExpiry
    exp_alerts: []
- name: LaravelQueueLeaseNearExpiry (warning) gives way to LaravelQueueLeaseBreached (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_duplicate_risk_jobs{application="shop", connection="redis", queue="default", reason="near_expiry",
      job="queues", instance="a"}
    values: 1+0x1
  - series: laravel_queue_recent_lease_breaches{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      timeout="unsafe", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueLeaseNearExpiry
    exp_alerts: []
- name: LaravelQueueUnsafeTimeout (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_timeout_margin_seconds{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueUnsafeTimeout
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Unsafe timeout: shop/redis/default'
        description: A job on shop/redis/default may run for longer than its lease. Its timeout is too long for
          retry_after (margin 0s).
        fix: Raise retry_after above the timeout, or move the job to its own connection and queue.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueUnsafeTimeout.md
- name: LaravelQueueUnsafeTimeout (warning) is quiet at 1
  interval: 1m
  input_series:
  - series: laravel_queue_timeout_margin_seconds{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueUnsafeTimeout
    exp_alerts: []
- name: LaravelQueueStalled (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Stalled: shop/redis/default'
        description: Work is waiting on shop/redis/default, and nothing has been taken for 5m 01s.
        fix: 'Check that a worker is running for this queue (queue:work --queue=...). Check that the app is not
          in maintenance mode. If workers are running, restart them: they may be on an old release, or on the old
          primary after a failover.'
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueStalled.md
- name: LaravelQueueStalled (critical) is quiet at 300
  interval: 1m
  input_series:
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 300+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts: []
- name: LaravelQueueStalled (critical) gives way to LaravelQueueHorizonDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts: []
- name: LaravelQueueStalled (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Stalled: shop/redis/default'
        description: 'A job is reserved on shop/redis/default, and nothing has been taken for 5m 01s. It is a long
          job or a dead worker: the two cannot be told apart without the timers.'
        fix: Check that the job's worker is alive. Give the exporter --retry-after and --worker-timeout, so that
          it can tell. This pages once jobs have waited for an hour.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueStalled.md
- name: LaravelQueueStalled (warning) is quiet at 300
  interval: 1m
  input_series:
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 300+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts: []
- name: LaravelQueueStalled (warning) gives way to LaravelQueueStalled (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Stalled: shop/redis/default'
        description: Work is waiting on shop/redis/default, and nothing has been taken for 5m 01s.
        fix: 'Check that a worker is running for this queue (queue:work --queue=...). Check that the app is not
          in maintenance mode. If workers are running, restart them: they may be on an old release, or on the old
          primary after a failover.'
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueStalled.md
- name: LaravelQueueStalled (warning) gives way to LaravelQueueHorizonDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueStalled
    exp_alerts: []
- name: LaravelQueueWaitHigh (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 901+0x6
  alert_rule_test:
  - eval_time: 240s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Wait high: shop/redis/default'
        description: The next job on shop/redis/default has waited 15m 01s.
        fix: The workers are not keeping up. Add workers, or move slow jobs to their own queue.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueWaitHigh.md
- name: LaravelQueueWaitHigh (warning) is quiet at 900
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 900+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
- name: LaravelQueueWaitHigh (warning) gives way to LaravelQueueStalled (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 901+0x6
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
- name: LaravelQueueWaitHigh (warning) gives way to LaravelQueueStalled (warning)
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 901+0x6
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
- name: LaravelQueueWaitHigh (warning) gives way to Paused (info)
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 901+0x6
  - series: laravel_queue_paused{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
- name: LaravelQueueWaitHigh (warning) gives way to LaravelQueueHorizonDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_wait_seconds{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 901+0x6
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueWaitHigh
    exp_alerts: []
- name: LaravelQueueBacklogGrowing (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 901+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Backlog growing: shop/redis/default'
        description: The backlog on shop/redis/default has kept growing for 15m 01s.
        fix: The workers are not keeping up. Add workers, or move slow jobs to their own queue.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueBacklogGrowing.md
- name: LaravelQueueBacklogGrowing (warning) is quiet at 900
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 900+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts: []
- name: LaravelQueueBacklogGrowing (warning) gives way to LaravelQueueStalled (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 901+0x1
  - series: laravel_queue_stalled_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts: []
- name: LaravelQueueBacklogGrowing (warning) gives way to LaravelQueueStalled (warning)
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 901+0x1
  - series: laravel_queue_possible_stall_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts: []
- name: LaravelQueueBacklogGrowing (warning) gives way to Paused (info)
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 901+0x1
  - series: laravel_queue_paused{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts: []
- name: LaravelQueueBacklogGrowing (warning) gives way to LaravelQueueHorizonDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_growing_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 901+0x1
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueBacklogGrowing
    exp_alerts: []
- name: LaravelQueuePausedTooLong (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_jobs{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x31
  - series: laravel_queue_paused{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x31
  alert_rule_test:
  - eval_time: 1740s
    alertname: LaravelQueuePausedTooLong
    exp_alerts: []
  - eval_time: 1800s
    alertname: LaravelQueuePausedTooLong
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Paused too long: shop/redis/default'
        description: shop/redis/default is paused, with a backlog of 1.
        fix: If the pause is not intended, end it with queue:resume, horizon:continue or artisan up.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueuePausedTooLong.md
- name: LaravelQueuePausedTooLong (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_jobs{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 0+0x31
  - series: laravel_queue_paused{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x31
  alert_rule_test:
  - eval_time: 1800s
    alertname: LaravelQueuePausedTooLong
    exp_alerts: []
- name: LaravelQueuePausedTooLong (warning) is quiet without what it requires
  interval: 1m
  input_series:
  - series: laravel_queue_backlog_jobs{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x31
  alert_rule_test:
  - eval_time: 1800s
    alertname: LaravelQueuePausedTooLong
    exp_alerts: []
- name: LaravelQueueCrashLoop (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_crash_loop_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueCrashLoop
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Crash loop: shop/redis/default'
        description: A job on shop/redis/default keeps coming back without ending (1 now). It is probably killing
          its worker.
        fix: Look in the worker's log for a fatal error or an out-of-memory kill. Give the job a limit on tries,
          so that it fails.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueCrashLoop.md
- name: LaravelQueueCrashLoop (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_crash_loop_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueCrashLoop
    exp_alerts: []
- name: LaravelQueueAttemptsNearLimit (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_attempts_used_ratio{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 0.85+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueAttemptsNearLimit
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Attempts near limit: shop/redis/default'
        description: A job on shop/redis/default has reached 85% of the attempts column's limit. At the limit it
          cannot be reserved, and it blocks the queue.
        fix: Widen the attempts column, or release the job less often.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueAttemptsNearLimit.md
- name: LaravelQueueAttemptsNearLimit (warning) is quiet at 0.8
  interval: 1m
  input_series:
  - series: laravel_queue_attempts_used_ratio{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 0.8+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueAttemptsNearLimit
    exp_alerts: []
- name: LaravelQueueTimeoutNotEnforced (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_run_past_timeout_seconds{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueTimeoutNotEnforced
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job_class: App\Jobs\TranscodeVideo
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Timeout not enforced: shop/redis/default/App\Jobs\TranscodeVideo'
        description: App\Jobs\TranscodeVideo ran for 1s on shop/redis/default, which is past its timeout. So it
          can also outlive its lease.
        fix: The job's timeout does not stop it. Check that the workers' PHP has pcntl. Give the job's network calls
          their own timeouts.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueTimeoutNotEnforced.md
- name: LaravelQueueTimeoutNotEnforced (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_run_past_timeout_seconds{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueTimeoutNotEnforced
    exp_alerts: []
- name: LaravelQueuePayloadLarge (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_largest_payload_bytes{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 2000001+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueuePayloadLarge
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Payload large: shop/redis/default'
        description: A payload on shop/redis/default is 2000001 bytes. Every push, pop and retry copies it.
        fix: Pass ids or file paths to the job instead of data. Check what the log context holds.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueuePayloadLarge.md
- name: LaravelQueuePayloadLarge (warning) is quiet at 2000000
  interval: 1m
  input_series:
  - series: laravel_queue_largest_payload_bytes{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 2000000+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueuePayloadLarge
    exp_alerts: []
- name: LaravelQueueDelayedBurst (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_delayed_burst_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 50001+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueDelayedBurst
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Delayed burst: shop/redis/default'
        description: 50001 delayed jobs on shop/redis/default become due in the same second, within the next hour.
          Redis answers no other client while a worker moves them.
        fix: Before that time, set migration_batch_size on the connection and restart the workers. In future, give
          the jobs different delays.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueDelayedBurst.md
- name: LaravelQueueDelayedBurst (warning) is quiet at 50000
  interval: 1m
  input_series:
  - series: laravel_queue_delayed_burst_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 50000+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueDelayedBurst
    exp_alerts: []
- name: LaravelQueueJobsBuried (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_buried_jobs{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 1+0x6
  alert_rule_test:
  - eval_time: 240s
    alertname: LaravelQueueJobsBuried
    exp_alerts: []
  - eval_time: 300s
    alertname: LaravelQueueJobsBuried
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Jobs buried: shop/redis/default'
        description: Jobs are buried on shop/redis/default (1 now). No worker takes them, and they are not in failed_jobs.
        fix: Read one with peek-buried, and fix the cause. Then kick the jobs to make them ready again.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueJobsBuried.md
- name: LaravelQueueJobsBuried (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_buried_jobs{application="shop", connection="redis", queue="default", job="queues", instance="a"}
    values: 0+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueJobsBuried
    exp_alerts: []
- name: LaravelQueueFailuresHigh (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_failures{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      reason="x", job="queues", instance="a"}
    values: 11+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueFailuresHigh
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Failures high: shop/redis/default'
        description: 11 jobs failed on shop/redis/default in the last 10 minutes.
        fix: Read the exceptions in failed_jobs. Before retrying a max_attempts failure, check whether its first
          run finished.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueFailuresHigh.md
- name: LaravelQueueFailuresHigh (warning) is quiet at 10
  interval: 1m
  input_series:
  - series: laravel_queue_recent_failures{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      reason="x", job="queues", instance="a"}
    values: 10+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueFailuresHigh
    exp_alerts: []
- name: LaravelQueueRedisEvictionUnsafe (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="jobs", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvictionUnsafe
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Redis eviction unsafe: redis:6379'
        description: Redis at redis:6379 can evict whole queues when it reaches its memory limit.
        fix: Set maxmemory-policy to noeviction, and keep the cache on another Redis server.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisEvictionUnsafe.md
- name: LaravelQueueRedisEvictionUnsafe (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="jobs", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvictionUnsafe
    exp_alerts: []
- name: LaravelQueueRedisEvictionUnsafe (info) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="locks", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvictionUnsafe
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: info
      exp_annotations:
        summary: 'Redis eviction unsafe: redis:6379'
        description: Redis at redis:6379 has a policy that evicts keys. Under a memory limit it can delete job locks.
          With allkeys-* it can delete jobs too.
        fix: Set maxmemory-policy to noeviction, and keep the cache on another Redis server.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisEvictionUnsafe.md
- name: LaravelQueueRedisEvictionUnsafe (info) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="locks", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvictionUnsafe
    exp_alerts: []
- name: LaravelQueueRedisEvictionUnsafe (info) gives way to LaravelQueueRedisEvictionUnsafe (warning)
  interval: 1m
  input_series:
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="locks", job="queues", instance="a"}
    values: 1+0x1
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="jobs", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvictionUnsafe
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Redis eviction unsafe: redis:6379'
        description: Redis at redis:6379 can evict whole queues when it reaches its memory limit.
        fix: Set maxmemory-policy to noeviction, and keep the cache on another Redis server.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisEvictionUnsafe.md
- name: LaravelQueueRedisPersistenceUnsafe (info) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_persistence_unsafe{server="redis:6379", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisPersistenceUnsafe
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: info
      exp_annotations:
        summary: 'Redis persistence unsafe: redis:6379'
        description: Redis at redis:6379 can lose jobs when it restarts. Its append-only file is off, failing or
          not synced.
        fix: Set appendonly yes and appendfsync everysec, unless a managed service keeps replicas for you.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisPersistenceUnsafe.md
- name: LaravelQueueRedisPersistenceUnsafe (info) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_persistence_unsafe{server="redis:6379", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisPersistenceUnsafe
    exp_alerts: []
- name: LaravelQueueRedisMemoryHigh (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_memory_used_ratio{server="redis:6379", job="queues", instance="a"}
    values: 0.95+0x11
  alert_rule_test:
  - eval_time: 540s
    alertname: LaravelQueueRedisMemoryHigh
    exp_alerts: []
  - eval_time: 600s
    alertname: LaravelQueueRedisMemoryHigh
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Redis memory high: redis:6379'
        description: Redis at redis:6379 uses 95% of its memory limit.
        fix: Drain the backlog, trim Horizon's history or raise maxmemory. At the limit, Redis refuses writes or
          evicts keys.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisMemoryHigh.md
- name: LaravelQueueRedisMemoryHigh (warning) is quiet at 0.9
  interval: 1m
  input_series:
  - series: laravel_queue_redis_memory_used_ratio{server="redis:6379", job="queues", instance="a"}
    values: 0.9+0x11
  alert_rule_test:
  - eval_time: 600s
    alertname: LaravelQueueRedisMemoryHigh
    exp_alerts: []
- name: LaravelQueueRedisEvicting (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_recent_evictions{server="redis:6379", job="queues", instance="a"}
    values: 1+0x1
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="jobs", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvicting
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Redis evicting: redis:6379'
        description: Redis at redis:6379 evicted 1 keys in the last 10 minutes, under a policy that can evict queues.
        fix: Raise maxmemory now. Then set maxmemory-policy to noeviction, and keep the cache on another server.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisEvicting.md
- name: LaravelQueueRedisEvicting (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_recent_evictions{server="redis:6379", job="queues", instance="a"}
    values: 0+0x1
  - series: laravel_queue_redis_eviction_unsafe{server="redis:6379", at_risk="jobs", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvicting
    exp_alerts: []
- name: LaravelQueueRedisEvicting (warning) is quiet without what it requires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_recent_evictions{server="redis:6379", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisEvicting
    exp_alerts: []
- name: LaravelQueueRedisRefusingWrites (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_refusing_writes{server="redis:6379", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisRefusingWrites
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Redis refusing writes: redis:6379'
        description: Redis at redis:6379 is refusing writes, so dispatches fail.
        fix: 'If its memory is full, raise maxmemory. If a save failed, free disk space. Do not flush it: it still
          holds the jobs.'
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisRefusingWrites.md
- name: LaravelQueueRedisRefusingWrites (critical) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_refusing_writes{server="redis:6379", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisRefusingWrites
    exp_alerts: []
- name: LaravelQueueRedisDataLost (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_redis_recent_data_loss{server="redis:6379", job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisDataLost
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Redis data lost: redis:6379'
        description: Redis at redis:6379 lost jobs before they ran, in a flush, a restart or an eviction.
        fix: Dispatch the lost work again from the app's own records. Keep the cache out of the queues' database,
          turn on appendonly, and use noeviction.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueRedisDataLost.md
- name: LaravelQueueRedisDataLost (critical) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_redis_recent_data_loss{server="redis:6379", job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueRedisDataLost
    exp_alerts: []
- name: LaravelQueueSourceDown (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 60s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: The queues on redis:6379 cannot be read, so nothing about them is known.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (critical) is quiet at 1
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
- name: LaravelQueueSourceDown (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 60s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: A source on redis:6379 cannot be read. Its other sources are still watched.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (warning) is quiet at 1
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
- name: LaravelQueueSourceDown (warning) gives way to LaravelQueueSourceDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: The queues on redis:6379 cannot be read, so nothing about them is known.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (critical, for an application) fires
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="blog", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 60s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        application: shop
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: shop/redis:6379'
        description: The queues of shop on redis:6379 cannot be read, so nothing about them is known.
        fix: Check this application's database, tables, login and grants. Others on the server could be read.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (critical, for an application) is quiet at 1
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
- name: LaravelQueueSourceDown (critical, for an application) gives way to LaravelQueueSourceDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: The queues on redis:6379 cannot be read, so nothing about them is known.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (warning, for an application) fires
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="blog", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 60s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        application: shop
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Source down: shop/redis:6379'
        description: A source of shop on redis:6379 cannot be read.
        fix: Check this application's database, tables, login and grants. Others on the server could be read.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (warning, for an application) is quiet at 1
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts: []
- name: LaravelQueueSourceDown (warning, for an application) gives way to LaravelQueueSourceDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: The queues on redis:6379 cannot be read, so nothing about them is known.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (warning, for an application) gives way to LaravelQueueSourceDown (warning)
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        server: redis:6379
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Source down: redis:6379'
        description: A source on redis:6379 cannot be read. Its other sources are still watched.
        fix: Check the server. If the app can reach it, check the exporter's URL, password and grants.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueSourceDown (warning, for an application) gives way to LaravelQueueSourceDown (critical, for
    an application)
  interval: 1m
  input_series:
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="failed_jobs",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="shop", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 0+0x3
  - series: laravel_queue_source_up{application="blog", connection="redis", server="redis:6379", source="queues",
      job="queues", instance="a"}
    values: 1+0x3
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueSourceDown
    exp_alerts:
    - exp_labels:
        application: shop
        server: redis:6379
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Source down: shop/redis:6379'
        description: The queues of shop on redis:6379 cannot be read, so nothing about them is known.
        fix: Check this application's database, tables, login and grants. Others on the server could be read.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueSourceDown.md
- name: LaravelQueueTimersDisagree (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_timers_disagree{application="shop", connection="redis", job="queues", instance="a"}
    values: 1+0x6
  alert_rule_test:
  - eval_time: 240s
    alertname: LaravelQueueTimersDisagree
    exp_alerts: []
  - eval_time: 300s
    alertname: LaravelQueueTimersDisagree
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Timers disagree: shop/redis'
        description: The leases on shop/redis do not match the clock or the configured retry_after. Only proven
          breaches are counted.
        fix: Check NTP on the workers and the store. Give the exporter the retry_after that the workers use.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueTimersDisagree.md
- name: LaravelQueueTimersDisagree (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_timers_disagree{application="shop", connection="redis", job="queues", instance="a"}
    values: 0+0x6
  alert_rule_test:
  - eval_time: 300s
    alertname: LaravelQueueTimersDisagree
    exp_alerts: []
- name: LaravelQueuePrefixMismatch (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_prefix_mismatch{application="shop", connection="redis", job="queues", instance="a"}
    values: 1+0x16
  alert_rule_test:
  - eval_time: 840s
    alertname: LaravelQueuePrefixMismatch
    exp_alerts: []
  - eval_time: 900s
    alertname: LaravelQueuePrefixMismatch
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Prefix mismatch: shop/redis'
        description: No key has been seen under the Redis prefix of shop/redis, but queues exist under another prefix.
        fix: Give the exporter the app's Redis prefix, or set no prefix so that the exporter finds it.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueuePrefixMismatch.md
- name: LaravelQueuePrefixMismatch (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_prefix_mismatch{application="shop", connection="redis", job="queues", instance="a"}
    values: 0+0x16
  alert_rule_test:
  - eval_time: 900s
    alertname: LaravelQueuePrefixMismatch
    exp_alerts: []
- name: LaravelQueueHorizonDown (critical) fires
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueHorizonDown
    exp_alerts:
    - exp_labels:
        application: shop
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Horizon down: shop'
        description: Horizon of shop is running no workers. Jobs are waiting, and none has been taken for 5m 01s.
        fix: Start php artisan horizon. Read its process manager's log to find out why it stopped.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueHorizonDown.md
- name: LaravelQueueHorizonDown (critical) is quiet at 300
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 300+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueHorizonDown
    exp_alerts: []
- name: LaravelQueueHorizonDown (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_down_seconds{application="shop", job="queues", instance="a"}
    values: 1+0x11
  alert_rule_test:
  - eval_time: 540s
    alertname: LaravelQueueHorizonDown
    exp_alerts: []
  - eval_time: 600s
    alertname: LaravelQueueHorizonDown
    exp_alerts:
    - exp_labels:
        application: shop
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Horizon down: shop'
        description: Horizon of shop has had no workers for 1s.
        fix: Start php artisan horizon. Read its process manager's log to find out why it stopped.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueHorizonDown.md
- name: LaravelQueueHorizonDown (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_down_seconds{application="shop", job="queues", instance="a"}
    values: 0+0x11
  alert_rule_test:
  - eval_time: 600s
    alertname: LaravelQueueHorizonDown
    exp_alerts: []
- name: LaravelQueueHorizonDown (warning) gives way to LaravelQueueHorizonDown (critical)
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_down_seconds{application="shop", job="queues", instance="a"}
    values: 1+0x11
  - series: laravel_queue_horizon_stranded_seconds{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 301+0x11
  alert_rule_test:
  - eval_time: 600s
    alertname: LaravelQueueHorizonDown
    exp_alerts:
    - exp_labels:
        application: shop
        job: queues
        severity: critical
      exp_annotations:
        summary: 'Horizon down: shop'
        description: Horizon of shop is running no workers. Jobs are waiting, and none has been taken for 5m 01s.
        fix: Start php artisan horizon. Read its process manager's log to find out why it stopped.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueHorizonDown.md
- name: LaravelQueueHorizonQueueUnserved (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_unserved_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 1+0x4
  alert_rule_test:
  - eval_time: 120s
    alertname: LaravelQueueHorizonQueueUnserved
    exp_alerts: []
  - eval_time: 180s
    alertname: LaravelQueueHorizonQueueUnserved
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Horizon queue unserved: shop/redis/default'
        description: Work is waiting on shop/redis/default (1), and no Horizon supervisor lists that queue.
        fix: Add the queue to a supervisor for this APP_ENV in config/horizon.php, then run php artisan horizon:terminate.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueHorizonQueueUnserved.md
- name: LaravelQueueHorizonQueueUnserved (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_horizon_unserved_jobs{application="shop", connection="redis", queue="default", job="queues",
      instance="a"}
    values: 0+0x4
  alert_rule_test:
  - eval_time: 180s
    alertname: LaravelQueueHorizonQueueUnserved
    exp_alerts: []
- name: LaravelQueueJobRanTwice (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_double_runs{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueJobRanTwice
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job_class: App\Jobs\TranscodeVideo
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Job ran twice: shop/redis/default/App\Jobs\TranscodeVideo'
        description: App\Jobs\TranscodeVideo ran twice on shop/redis/default (1 in the last hour). One run finished
          while a second worker had the same job.
        fix: Check what these jobs did twice. Then raise retry_after above the job's timeout.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueJobRanTwice.md
- name: LaravelQueueJobRanTwice (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_double_runs{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueJobRanTwice
    exp_alerts: []
- name: LaravelQueueFailedJobFinished (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_failed_but_finished{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 1+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueFailedJobFinished
    exp_alerts:
    - exp_labels:
        application: shop
        connection: redis
        queue: default
        job_class: App\Jobs\TranscodeVideo
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Failed job finished: shop/redis/default/App\Jobs\TranscodeVideo'
        description: App\Jobs\TranscodeVideo was recorded as failed on shop/redis/default, and then finished (1
          in the last hour).
        fix: 'Do not retry these jobs: their work is done. Raise retry_after above the job''s timeout.'
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueFailedJobFinished.md
- name: LaravelQueueFailedJobFinished (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_failed_but_finished{application="shop", connection="redis", queue="default", job_class="App\\Jobs\\TranscodeVideo",
      job="queues", instance="a"}
    values: 0+0x1
  alert_rule_test:
  - eval_time: 0s
    alertname: LaravelQueueFailedJobFinished
    exp_alerts: []
- name: LaravelQueueLockOrphaned (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_locks{application="shop", job_class="App\\Jobs\\TranscodeVideo", kind="x", state="orphaned",
      job="queues", instance="a"}
    values: 1+0x16
  alert_rule_test:
  - eval_time: 840s
    alertname: LaravelQueueLockOrphaned
    exp_alerts: []
  - eval_time: 900s
    alertname: LaravelQueueLockOrphaned
    exp_alerts:
    - exp_labels:
        application: shop
        job_class: App\Jobs\TranscodeVideo
        kind: x
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Lock orphaned: shop/App\Jobs\TranscodeVideo/x'
        description: App\Jobs\TranscodeVideo in shop holds x locks with no expiry (1 now). Their jobs are not in
          any watched queue.
        fix: First check that no worker is still running the job. Run laravel-queue-exporter status with the source
          options, not --url, to get the command that deletes only that key. Then give the lock an expiry, with
          uniqueFor or expireAfter().
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueLockOrphaned.md
- name: LaravelQueueLockOrphaned (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_locks{application="shop", job_class="App\\Jobs\\TranscodeVideo", kind="x", state="orphaned",
      job="queues", instance="a"}
    values: 0+0x16
  alert_rule_test:
  - eval_time: 900s
    alertname: LaravelQueueLockOrphaned
    exp_alerts: []
- name: LaravelQueueBatchStuck (warning) fires
  interval: 1m
  input_series:
  - series: laravel_queue_recent_stuck_batches{application="shop", job="queues", instance="a"}
    values: 1+0x16
  alert_rule_test:
  - eval_time: 840s
    alertname: LaravelQueueBatchStuck
    exp_alerts: []
  - eval_time: 900s
    alertname: LaravelQueueBatchStuck
    exp_alerts:
    - exp_labels:
        application: shop
        job: queues
        severity: warning
      exp_annotations:
        summary: 'Batch stuck: shop'
        description: Batches of shop are stuck (1 now). They wait for jobs that are not in any watched queue, so
          their then() and finally() callbacks will not run.
        fix: 'Find where the jobs went: a cleared queue, lost Redis data, or a job without the Batchable trait.
          Dispatch the missing work again, and cancel the batch.'
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueBatchStuck.md
- name: LaravelQueueBatchStuck (warning) is quiet at 0
  interval: 1m
  input_series:
  - series: laravel_queue_recent_stuck_batches{application="shop", job="queues", instance="a"}
    values: 0+0x16
  alert_rule_test:
  - eval_time: 900s
    alertname: LaravelQueueBatchStuck
    exp_alerts: []
- name: LaravelQueueFailedTableLarge (info) fires
  interval: 1m
  input_series:
  - series: laravel_queue_failed_jobs{application="shop", job="queues", instance="a"}
    values: 100001+0x61
  alert_rule_test:
  - eval_time: 3540s
    alertname: LaravelQueueFailedTableLarge
    exp_alerts: []
  - eval_time: 3600s
    alertname: LaravelQueueFailedTableLarge
    exp_alerts:
    - exp_labels:
        application: shop
        job: queues
        severity: info
      exp_annotations:
        summary: 'Failed table large: shop'
        description: The failed_jobs table of shop holds 100001 rows, each with a payload and a stack trace.
        fix: Retry or export what is still needed, then schedule queue:prune-failed with --hours.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueFailedTableLarge.md
- name: LaravelQueueFailedTableLarge (info) is quiet at 100000
  interval: 1m
  input_series:
  - series: laravel_queue_failed_jobs{application="shop", job="queues", instance="a"}
    values: 100000+0x61
  alert_rule_test:
  - eval_time: 3600s
    alertname: LaravelQueueFailedTableLarge
    exp_alerts: []
