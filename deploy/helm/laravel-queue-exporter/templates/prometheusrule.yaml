{{- if .Values.prometheusRule.enabled }}
{{- /* Read as data and never passed to tpl, so Prometheus's own templates stay whole. */}}
{{- $rules := .Values.prometheusRule.rules | default (.Files.Get "files/laravel-queue.rules.yml") }}
{{- if not .Values.prometheusRule.rules }}
{{- with (fromYaml .Values.config).external_url }}
{{- if contains "${" . }}
{{- fail "Runbook links need external_url written out in the config, with no variable." }}
{{- end }}
{{- $rules = replace "http://127.0.0.1:19727" (trimSuffix "/" .) $rules }}
{{- end }}
{{- end }}
{{- if not (fromYaml $rules).groups }}
{{- fail "The rules have no groups. prometheusRule.rules takes the output of `laravel-queue-exporter rules`; the default is a link in files/, which needs the whole repository." }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lqe.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- $rules | nindent 2 }}
{{- end }}
