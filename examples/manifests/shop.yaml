# Manifests to try on `berthd demo`: berthd review examples/manifests
apiVersion: batch/v1
kind: Job
metadata: {name: rollup, namespace: analytics}
spec:
  template:
    metadata:
      labels: {tier: batch}
    spec:
      restartPolicy: Never
      containers:
        - name: rollup
          image: example.com/rollup:1
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: suggest
  namespace: search
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  selector:
    matchLabels: {app: suggest}
  template:
    metadata:
      labels: {app: suggest}
    spec:
      containers:
        - name: suggest
          image: example.com/suggest:1
---
# This asks for more than its parent has left, and is denied.
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: reviews
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: shop}
spec:
  min: {cpu: 12, memory: 16Gi}
  max: {cpu: 16, memory: 32Gi}
