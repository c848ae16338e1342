apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lqe.metadata" (list . "" nil) | nindent 2 }}
data:
  config.yaml: {{ toJson .Values.config }}
