{{/* The pod template of both workloads. */}}
{{- define "berthd.pod" -}}
{{- $onHost := eq .Values.mode "DaemonSet" -}}
{{- $nodeSelector := .Values.nodeSelector -}}
{{- $tolerations := .Values.tolerations | default list -}}
{{- if $onHost -}}
{{- $controlPlane := "node-role.kubernetes.io/control-plane" -}}
{{- $nodeSelector = $nodeSelector | default (dict $controlPlane "") -}}
{{- $tolerations = append $tolerations (dict "key" $controlPlane "operator" "Exists" "effect" "NoSchedule") -}}
{{- end -}}
metadata:
  labels:
    {{- merge (include "berthd.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: berthd
  priorityClassName: {{ .Values.priorityClassName | default "berthd" | quote }}
  terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
  enableServiceLinks: false
  {{- if .Values.hostNetwork }}
  hostNetwork: true
  {{- end }}
  {{- range $key, $value := dict "imagePullSecrets" .Values.imagePullSecrets "nodeSelector" $nodeSelector "tolerations" $tolerations "affinity" .Values.affinity }}
  {{- with $value }}
  {{ $key }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- if not $onHost }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      matchLabelKeys: [pod-template-hash]
      labelSelector:
        matchLabels:
          {{- include "berthd.labels" . | nindent 10 }}
    {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    {{- if $onHost }}
    {{- /* Elsewhere the image's user applies, or the one that the platform assigns. */}}
    runAsUser: 65532
    runAsGroup: 65532
    {{- end }}
    seccompProfile:
      type: RuntimeDefault
  {{- if $onHost }}
  initContainers:
    - name: own-data-dir
      image: {{ include "berthd.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [own-data-dir, --owner=65532, /var/lib/berthd]
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        runAsNonRoot: false
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
          add: [CHOWN]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: data, mountPath: /var/lib/berthd}
  {{- end }}
  containers:
    - name: berthd
      image: {{ include "berthd.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        - serve
        - --namespace={{ .Release.Namespace }}
        - --register-service=berthd
        - --config=/etc/berthd/config/config.yaml
        - --data-dir=/var/lib/berthd
        - --listen=:{{ int .Values.port }}
        - --query-listen=127.0.0.1:{{ int .Values.queryPort }}
        - --drain={{ int .Values.drainSeconds }}s
        - --log-level={{ .Values.log.level }}
        - --log-format={{ .Values.log.format }}
        {{- if .Values.tls.secretName }}
        - --tls-cert=/etc/berthd/tls/tls.crt
        - --tls-key=/etc/berthd/tls/tls.key
        - --tls-ca=/etc/berthd/tls/ca.crt
        {{- end }}
        {{- if .Values.tls.clientCAConfigMapName }}
        - --client-ca=/etc/berthd/client-ca/ca.crt
        {{- end }}
      ports:
        - {name: https, containerPort: {{ int .Values.port }}}
      readinessProbe:
        httpGet: {path: /readyz, port: https, scheme: HTTPS}
        periodSeconds: 2
        timeoutSeconds: 2
      livenessProbe:
        httpGet: {path: /healthz, port: https, scheme: HTTPS}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: config, mountPath: /etc/berthd/config, readOnly: true}
        - {name: data, mountPath: /var/lib/berthd}
        {{- if .Values.tls.secretName }}
        - {name: tls, mountPath: /etc/berthd/tls, readOnly: true}
        {{- end }}
        {{- if .Values.tls.clientCAConfigMapName }}
        - {name: client-ca, mountPath: /etc/berthd/client-ca, readOnly: true}
        {{- end }}
  volumes:
    - name: config
      configMap: {name: berthd-config}
    - name: data
      {{- if $onHost }}
      hostPath: {path: {{ .Values.hostPath | quote }}, type: DirectoryOrCreate}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- with .Values.tls.secretName }}
    - name: tls
      secret: {secretName: {{ quote . }}}
    {{- end }}
    {{- with .Values.tls.clientCAConfigMapName }}
    - name: client-ca
      configMap: {name: {{ quote . }}}
    {{- end }}
{{- end }}
