apiVersion: apps/v1
kind: Deployment
metadata:
  name: log-shipper
  namespace: clusters-blue
  labels:
    berthd/hosted-control-plane: "true"
    hypershift.openshift.io/managed-by: control-plane-operator
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels:
        app: log-shipper
        hypershift.openshift.io/hosted-control-plane: clusters-blue
      annotations:
        hypershift.openshift.io/release-image: example.com/release:4.20
    spec:
      containers:
        - name: main
          image: example.com/log-shipper:1
          resources:
            requests: {cpu: 50m, memory: 256Mi}
      priorityClassName: hypershift-control-plane
      tolerations:
        - {key: hypershift.openshift.io/control-plane, operator: Equal, value: "true", effect: NoSchedule}
        - {key: hypershift.openshift.io/cluster, operator: Equal, value: clusters-blue, effect: NoSchedule}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              preference:
                matchExpressions:
                  - {key: hypershift.openshift.io/control-plane, operator: In, values: ["true"]}
            - weight: 100
              preference:
                matchExpressions:
                  - {key: hypershift.openshift.io/cluster, operator: In, values: [clusters-blue]}
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {hypershift.openshift.io/hosted-control-plane: clusters-blue}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: log-shipper}}}
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: log-shipper}}}
