{{- /* The daemon fills these in. They are created here so that RBAC can name them and an uninstall removes them. */}}
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
{{ include "berthd.clusterMetadata" "berthd" }}
{{- end }}
---
apiVersion: v1
kind: Secret
{{ include "berthd.metadata" (list . "berthd-certificates") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "berthd.metadata" (list . "berthd-ca") }}
