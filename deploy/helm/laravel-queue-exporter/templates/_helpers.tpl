{{/* Short enough for the suffixes that a StatefulSet adds. */}}
{{- define "lqe.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "lqe.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes (list $ suffix moreLabels). */}}
{{- define "lqe.metadata" -}}
{{- $root := index . 0 -}}
name: {{ print (include "lqe.name" $root) (index . 1) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "lqe.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- with index . 2 }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{- define "lqe.scheme" -}}
{{- if ((fromYaml .Values.config).web).tls_server_config }}https{{ else }}http{{ end -}}
{{- end -}}

{{/* This path needs no password, token or client certificate. */}}
{{- define "lqe.probe" -}}
httpGet: {path: /-/healthy, port: http, scheme: {{ include "lqe.scheme" . | upper }}}
timeoutSeconds: 5
{{- end -}}
