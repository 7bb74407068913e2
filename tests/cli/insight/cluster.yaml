# A sound cluster: org (min 20) holds web (min 8) and jobs (min 6).
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: quotas}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: web}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: jobs, labels: {colocation: "on"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: node}, status: {allocatable: {cpu: 100}}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: koord-batch}, value: 5500}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: koord-prod}, value: 9500}
  - apiVersion: config.koordinator.sh/v1alpha1
    kind: ClusterColocationProfile
    metadata: {name: batch}
    spec:
      namespaceSelector: {matchLabels: {colocation: "on"}}
      selector: {matchLabels: {tier: batch}}
      qosClass: BE
      priorityClassName: koord-batch
  - apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: ElasticQuota
    metadata:
      name: org
      namespace: quotas
      labels: {quota.scheduling.koordinator.sh/is-parent: "true"}
    spec: {min: {cpu: 20}, max: {cpu: 40}}
  - apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: ElasticQuota
    metadata:
      name: web
      namespace: quotas
      labels: {quota.scheduling.koordinator.sh/parent: org}
      annotations: {quota.scheduling.koordinator.sh/namespaces: '[ "web" ]'}
    spec: {min: {cpu: 8}, max: {cpu: 40}}
  - apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: ElasticQuota
    metadata:
      name: jobs
      namespace: quotas
      labels: {quota.scheduling.koordinator.sh/parent: org}
    spec: {min: {cpu: 6}, max: {cpu: 10}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: front, namespace: web}
    spec:
      nodeName: node
      containers: [{name: main, resources: {requests: {cpu: 3, memory: 1Gi}}}]
    status: {phase: Running}
