{{- /* Not in crds/, which Helm would install unasked and never upgrade. */}}
{{- if .Values.definitions.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
