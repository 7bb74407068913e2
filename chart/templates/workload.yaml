{{- if ne .Values.mode "External" }}
{{- if not .Values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "berthd.clusterMetadata" "berthd" }}
value: 1000000000
description: Other workloads need berthd in order to be admitted.
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "berthd.metadata" (list . "berthd-config") }}
data:
  config.yaml: {{ .Values.config | default dict | toYaml | printf "%s\n" | toJson }}
---
apiVersion: v1
kind: Service
{{ include "berthd.metadata" (list . "berthd") }}
spec:
  selector:
    {{- include "berthd.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: {{ .Values.mode }}
{{ include "berthd.metadata" (list . "berthd") }}
spec:
  {{- if eq .Values.mode "Deployment" }}
  replicas: {{ int .Values.replicas }}
  strategy:
  {{- else }}
  updateStrategy:
  {{- end }}
    {{- include "berthd.rollingUpdate" . | nindent 4 }}
  {{- /* Time for every API server to learn of a new pod before an old one ends. */}}
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "berthd.labels" . | nindent 6 }}
  template:
    {{- include "berthd.pod" . | nindent 4 }}
{{- end }}
{{- if eq .Values.mode "Deployment" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "berthd.metadata" (list . "berthd") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berthd.labels" . | nindent 6 }}
{{- end }}
