apiVersion: v1
kind: Pod
metadata:
  name: unit-tests
  namespace: runners-web
  labels: {ci-workload: jobs, ci-workload-namespace: runners-web}
spec:
  containers:
    - name: main
      image: example.com/tests:1
      resources:
        requests: {cpu: 1501m, memory: 2Gi}
  runtimeClassName: ci-scheduler-runtime-jobs
  nodeSelector: {ci-workload: jobs}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: kubernetes.io/hostname, operator: NotIn, values: [idle]}
