apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels: {colocation: enabled}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: koord-batch}
value: 5000
preemptionPolicy: PreemptLowerPriority
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: batch}
spec:
  namespaceSelector:
    matchLabels: {colocation: enabled}
  selector:
    matchLabels: {tier: batch}
  qosClass: BE
  priorityClassName: koord-batch
  schedulerName: koord-scheduler
