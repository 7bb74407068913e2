apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: retail
  namespace: quotas
  labels:
    quota.scheduling.koordinator.sh/is-parent: "true"
spec:
  min: {cpu: 40, memory: 160Gi}
  max: {cpu: 96, memory: 384Gi}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: search
  namespace: quotas
  labels:
    quota.scheduling.koordinator.sh/parent: retail
spec:
  min: {cpu: 24, memory: 96Gi}
  max: {cpu: 64, memory: 256Gi}
