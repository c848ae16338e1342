apiVersion: v1
kind: Service
metadata:
  {{- include "lqe.metadata" (list . "" nil) | nindent 2 }}
spec:
  # Headless: scrapes that alternate between replicas would see their counters as one that keeps resetting.
  clusterIP: None
  selector:
    {{- include "lqe.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 19727, targetPort: http}
