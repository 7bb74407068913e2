apiVersion: v1
kind: Pod
metadata:
  name: report
  namespace: analytics
  labels: {tier: batch, koordinator.sh/qosClass: BE}
  annotations:
    node.koordinator.sh/extended-resource-spec: '{"containers":{"main":{"requests":{"kubernetes.io/batch-cpu":"500","kubernetes.io/batch-memory":"1Gi"}}}}'
spec:
  schedulerName: koord-scheduler
  priorityClassName: koord-batch
  priority: 5000
  preemptionPolicy: PreemptLowerPriority
  containers:
    - name: main
      image: report:1
      resources:
        requests: {kubernetes.io/batch-cpu: "500", kubernetes.io/batch-memory: 1Gi}
