apiVersion: v1
kind: Pod
metadata:
  name: report
  namespace: analytics
  labels: {tier: batch}
spec:
  containers:
    - name: main
      image: report:1
      resources:
        requests: {cpu: 500m, memory: 1Gi}
