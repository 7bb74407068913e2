apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: checkout
  namespace: quotas
  labels:
    quota.scheduling.koordinator.sh/parent: retail
spec:
  min: {cpu: 20, memory: 64Gi}
  max: {cpu: 32, memory: 128Gi}
