image:
  # Required. No image is published: build the Dockerfile and push it.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: [] # such as [{name: registry}]

# Required: the text of the config file, as a block (`config: |`) or from `--set-file config=config.yaml`.
# It is not a map because Helm sorts maps, and the order of connections decides whose a queue is.
config: ""

# A Secret whose keys become variables, for ${NAME} in the config.
existingSecret: ""
# A Secret whose keys become files in /etc/laravel-queue-exporter/secrets, for certificates and ${file:...}.
existingFilesSecret: ""
env: [] # such as [{name: LQE_LOG_FORMAT, value: json}]

# Every replica watches everything. This buys availability, not capacity.
replicas: 2

# A volume for each replica's open alerts, recent breaches and stall clocks.
# Without it a rollout resolves alerts that should still fire.
persistence:
  enabled: true
  storageClass: "" # the cluster's default
  size: 1Gi

serviceMonitor:
  enabled: true
  labels: {} # what your serviceMonitorSelector wants
  # Merged into the endpoint: authorization, basicAuth, tlsConfig, relabelings and so on.
  endpoint:
    interval: 5s

# The rules cover every exporter that Prometheus scrapes, so enable them in one release only.
prometheusRule:
  enabled: true
  labels: {} # what your ruleSelector wants
  # The output of `laravel-queue-exporter rules`, in place of the default rules.
  rules: ""

# ConfigMaps for Grafana's sidecar. One release is enough here too.
dashboards:
  enabled: true
  labels:
    grafana_dashboard: "1"
  annotations: {}

# No CPU limit: a throttled daemon would look at leases late.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

# An existing account, such as one with an IAM role for SQS. The exporter never calls the Kubernetes API.
serviceAccountName: ""
# null leaves the user and group to the platform, as OpenShift wants.
runAs: 65534
priorityClassName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# By default replicas prefer different nodes.
affinity: {}
