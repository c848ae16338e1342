{{- $repository := required "image.repository is required: no image is published, so build the Dockerfile and push it" .Values.image.repository -}}
# Not a Deployment: each replica must get its own state back after a rollout.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "lqe.metadata" (list . "" nil) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "lqe.name" . | quote }}
  # One stuck replica must not keep the other from starting. Rollouts still go one at a time.
  podManagementPolicy: Parallel
  # Lets a new pod poll and be scraped before the other goes.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "lqe.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lqe.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ sha256sum .Values.config | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      # A Service named `redis` would otherwise set REDIS_PORT to a URL.
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "lqe.selector" . | nindent 20 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.runAs }}
        runAsUser: {{ int64 . }}
        runAsGroup: {{ int64 . }}
        fsGroup: {{ int64 . }}
        {{- end }}
      containers:
        - name: exporter
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/laravel-queue-exporter/config/config.yaml]
          {{- with .Values.env }}
          env: {{ toJson . }}
          {{- end }}
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 19727}
          # /-/healthy does not depend on the stores, so their outage restarts nothing.
          startupProbe:
            {{- include "lqe.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            {{- include "lqe.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "lqe.probe" . | nindent 12 }}
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/laravel-queue-exporter/config, readOnly: true}
            - {name: state, mountPath: /var/lib/laravel-queue-exporter}
            {{- if .Values.existingFilesSecret }}
            - {name: secrets, mountPath: /etc/laravel-queue-exporter/secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "lqe.name" . | quote }}}
        {{- with .Values.existingFilesSecret }}
        - name: secrets
          secret: {secretName: {{ quote . }}, defaultMode: 288} # 0440
        {{- end }}
        {{- if not .Values.persistence.enabled }}
        - name: state
          emptyDir: {}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
  {{- end }}
