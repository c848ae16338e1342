{{- /* Renders nothing. Refuses values that would install well and then page wrongly. */ -}}
{{- $config := fromYaml .Values.config -}}
{{- with $config.Error }}{{ fail (print "config is not valid YAML: " .) }}{{ end -}}
{{- if not $config.applications -}}
{{- fail "config is required, with at least one application: --set-file config=config.yaml" -}}
{{- end -}}
{{- $alerts := $config.alerts | default dict -}}
{{- if and $alerts.receivers .Values.prometheusRule.enabled -}}
{{- fail "With both alerts.receivers and the PrometheusRule, each incident would page twice. Remove the receivers, or set prometheusRule.enabled=false." -}}
{{- end -}}
{{- if and $alerts.receivers (not .Values.persistence.enabled) -}}
{{- fail "alerts.receivers needs persistence.enabled: a pod that forgets an open incident never resolves it." -}}
{{- end -}}
{{- if and (or $alerts.overrides $alerts.silences) .Values.prometheusRule.enabled (not .Values.prometheusRule.rules) -}}
{{- fail "The default rules ignore alerts.overrides and alerts.silences. Run `laravel-queue-exporter rules --config config.yaml > rules.yml`, and add --set-file prometheusRule.rules=rules.yml." -}}
{{- end -}}
