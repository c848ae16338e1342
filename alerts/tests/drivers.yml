# Run with `promtool test rules FILE`.
rule_files:
- ../laravel-queue.rules.yml
evaluation_interval: 1m
tests:
- name: Jobs that stay buried raise a warning, and those kicked within minutes do not
  interval: 1m
  input_series:
  - series: laravel_queue_buried_jobs{application="shop", connection="beanstalkd", queue="mail", job="queues", instance="a"}
    values: 2+0x6
  - series: laravel_queue_buried_jobs{application="shop", connection="beanstalkd", queue="default", job="queues", instance="a"}
    values: 1 1 1 0 0 0 0
  - series: laravel_queue_source_up{application="shop", connection="beanstalkd", server="queue:11300", source="queues", job="queues", instance="a"}
    values: 1+0x6
  alert_rule_test:
  - eval_time: 4m
    alertname: LaravelQueueJobsBuried
    exp_alerts: []
  - eval_time: 5m
    alertname: LaravelQueueJobsBuried
    exp_alerts:
    - exp_labels: {application: shop, connection: beanstalkd, queue: mail, job: queues, severity: warning}
      exp_annotations:
        summary: 'Jobs buried: shop/beanstalkd/mail'
        description: 'Jobs are buried on shop/beanstalkd/mail (2 now). No worker takes them, and they are not in failed_jobs.'
        fix: Read one with peek-buried, and fix the cause. Then kick the jobs to make them ready again.
        runbook_url: http://127.0.0.1:19727/runbooks/LaravelQueueJobsBuried.md
