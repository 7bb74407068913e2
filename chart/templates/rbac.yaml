apiVersion: v1
kind: ServiceAccount
{{ include "berthd.metadata" (list . "berthd") }}
{{- if eq .Values.mode "External" }}
---
apiVersion: v1
kind: Secret
{{ include "berthd.metadata" (list . "berthd-token") }}
  annotations:
    kubernetes.io/service-account.name: berthd
type: kubernetes.io/service-account-token
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berthd.clusterMetadata" "berthd" }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.k8s.io]
    resources: [hvpas]
    verbs: [get, list, watch]
  - apiGroups: [config.koordinator.sh]
    resources: [clustercolocationprofiles]
    verbs: [get, list, watch]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedcontrolplanes]
    verbs: [get, list, watch]
  - apiGroups: [quota.koordinator.sh]
    resources: [elasticquotaprofiles]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.sigs.k8s.io]
    resources: [elasticquotas]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [berthd]
    verbs: [get, update]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "berthd.metadata" (list . "berthd") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berthd-certificates]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berthd-ca]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berthd-quota-writes]
    verbs: [get, create, update]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
{{ if eq . "Role" }}{{ include "berthd.metadata" (list $ "berthd") }}{{ else }}{{ include "berthd.clusterMetadata" "berthd" }}{{ end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: berthd}
subjects:
  - {kind: ServiceAccount, name: berthd, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berthd.clusterMetadata" "berthd-reader" }}
rules:
  - nonResourceURLs: [/v1, /v1/*, /metrics, /openapi.json, /apis/v1/plugins/ElasticQuota/*]
    verbs: [get, post]
