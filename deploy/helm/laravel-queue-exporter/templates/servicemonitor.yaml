{{- if .Values.serviceMonitor.enabled }}
{{- $endpoint := dict "port" "http" "path" "/metrics" "scheme" (include "lqe.scheme" .) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lqe.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "lqe.selector" . | nindent 6 }}
  endpoints:
    {{- mergeOverwrite $endpoint (.Values.serviceMonitor.endpoint | default dict) | list | toYaml | nindent 4 }}
{{- end }}
