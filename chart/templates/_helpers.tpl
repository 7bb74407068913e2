{{/* A cluster has one berthd, so no name depends on the release's. */}}
{{- define "berthd.labels" -}}
app.kubernetes.io/name: berthd
{{- end }}

{{/* The metadata of an object of the cluster, given its name. */}}
{{- define "berthd.clusterMetadata" -}}
metadata:
  name: {{ . }}
  labels:
    {{- include "berthd.labels" . | nindent 4 }}
{{- end }}

{{/* The metadata of an object in the release's namespace, given (list $ NAME). */}}
{{- define "berthd.metadata" -}}
{{ include "berthd.clusterMetadata" (last .) }}
  namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{- define "berthd.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A new pod is ready before an old one ends, unless both would need the same port of the host. */}}
{{- define "berthd.rollingUpdate" -}}
type: RollingUpdate
rollingUpdate:
  maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
  maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
{{- end }}
