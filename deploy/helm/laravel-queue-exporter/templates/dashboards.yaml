{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $suffix := base $path | trimPrefix "laravel-queue" | trimSuffix ".json" }}
  {{- include "lqe.metadata" (list $ $suffix $.Values.dashboards.labels) | nindent 2 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{ base $path }}: |
    {{- $.Files.Get $path | trim | nindent 4 }}
{{- else }}
{{- fail "No dashboards were found. files/dashboards is a link, which needs the whole repository." }}
{{- end }}
{{- end }}
