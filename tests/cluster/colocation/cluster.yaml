apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: koord-batch}
value: 5500
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: batch}
spec:
  namespaceSelector:
    matchLabels: {colocated: "true"}
  qosClass: BE
  priorityClassName: koord-batch
  schedulerName: koord-scheduler
  labelSuffixes: {app: -batch}
