# Critical alerts page, warnings go to chat, and info stays on the dashboards.
# Put the two secrets in the files named below, then run: amtool check-config alertmanager.yml
route:
  receiver: nobody
  routes:
    - matchers: [alertname="LaravelQueueHeartbeat"]
      receiver: dead-mans-switch
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m
    - matchers: [alertname=~"LaravelQueue.+", severity="critical"]
      receiver: pager
      # The rules already give one alert for one cause, so each is an incident of its own.
      group_by: ["..."]
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 4h
      routes:
        # It ends an hour after its last job, so a repeat after that is for a new job.
        - matchers: [alertname="LaravelQueueLeaseBreached"]
          repeat_interval: 65m
          # Every label but the daemon's `new_job`. Add any other target label that tells your deployments apart.
          group_by: [alertname, job, cluster, namespace, env, host, application, connection, queue, job_class]
    - matchers: [alertname=~"LaravelQueue.+", severity="warning"]
      receiver: chat
      group_by: [alertname, job, application]
      group_wait: 30s
      repeat_interval: 12h
      routes:
        # A lasting risk needs no reminder twice a day. Alertmanager forgets a notification after 120 hours.
        - matchers: [alertname=~"LaravelQueueUnsafeTimeout|LaravelQueueRedisEvictionUnsafe"]
          repeat_interval: 120h
        - matchers: [alertname=~"LaravelQueueJobAbandoned|LaravelQueueJobRanTwice|LaravelQueueFailedJobFinished"]
          repeat_interval: 65m

# The rules do their own inhibition. These only keep chat quiet about what has already paged.
# Add to `equal` any other target label that tells your deployments apart.
inhibit_rules:
  - source_matchers: [alertname="LaravelQueueLeaseBreached"]
    target_matchers: [alertname=~"LaravelQueueLeaseNearExpiry|LaravelQueueUnsafeTimeout"]
    equal: [job, cluster, namespace, env, application, connection, queue]
  - source_matchers: [alertname=~"LaravelQueueRedisRefusingWrites|LaravelQueueRedisDataLost"]
    target_matchers: [alertname=~"LaravelQueueRedisMemoryHigh|LaravelQueueRedisEvicting"]
    equal: [job, cluster, namespace, env, server]

receivers:
  - name: nobody
  - name: pager
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/pagerduty-key
        # Without this every event is an "error", whatever the alert's label says.
        severity: "{{ .CommonLabels.severity }}"
        description: "{{ .CommonAnnotations.summary }}"
        details:
          description: "{{ .CommonAnnotations.description }}"
          fix: "{{ .CommonAnnotations.fix }}"
        links:
          - href: "{{ .CommonAnnotations.runbook_url }}"
            text: Runbook
  - name: chat
    slack_configs:
      - api_url_file: /etc/alertmanager/slack-url
        send_resolved: true
        title: "{{ .Status | toUpper }}: {{ .CommonLabels.alertname }}"
        title_link: "{{ .CommonAnnotations.runbook_url }}"
        fallback: "{{ .Status | toUpper }}: {{ .CommonLabels.alertname }}"
        # Escaped, so that a queue named <!channel> notifies nobody.
        text: |-
          {{ range .Alerts }}{{ .Annotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" }}
          {{ .Annotations.description | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" }}
          {{ .Annotations.fix }}
          {{ end }}
  - name: dead-mans-switch
    webhook_configs:
      - url: https://heartbeat.example.invalid/ping # only used with `rules --heartbeat`
        send_resolved: false
