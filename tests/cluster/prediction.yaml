# Manifests whose outcome depends on the API server's defaults and built-in plugins.
apiVersion: v1
kind: Namespace
metadata: {name: jobs}
---
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: jobs}
spec:
  limits: [{type: Container, defaultRequest: {memory: 0.5Gi}}]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: runc
overhead: {podFixed: {example.com/slots: 1}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: koord-batch}
value: 5500
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: batch}
spec:
  selector: {matchLabels: {tier: batch}}
  qosClass: BE
  priorityClassName: koord-batch
  labels: {answer: "yes"}
  patch:
    spec:
      containers: [{name: agent, image: agent, resources: {limits: {cpu: 0.1}}}]
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: own-class}
spec:
  selector: {matchLabels: {tier: own-class}}
  qosClass: BE
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: org
  namespace: jobs
  labels: {quota.scheduling.koordinator.sh/is-parent: "true", quota.scheduling.koordinator.sh/tree-id: "0644"}
spec: {min: {cpu: 4}, max: {cpu: 8000m}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: team
  namespace: jobs
  labels: {quota.scheduling.koordinator.sh/parent: org}
spec: {min: {cpu: 4}, max: {cpu: 8}}
---
apiVersion: v1
kind: Pod
metadata: {name: limited, namespace: jobs, labels: {tier: batch}}
spec:
  runtimeClassName: sandbox
  containers:
    - {name: main, image: job, resources: {limits: {cpu: 1.5, memory: 1.5Gi}}}
    - {name: bare, image: job}
---
apiVersion: v1
kind: Pod
metadata: {name: classed, namespace: jobs, labels: {tier: own-class}}
spec:
  priorityClassName: koord-batch
  containers: [{name: main, image: job, resources: {requests: {cpu: 0.0001}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: unit, namespace: ci-op-1}
spec:
  containers: [{name: main, image: job, resources: {limits: {cpu: 2}}}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: old
  namespace: available
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: elsewhere}
  maxReplicas: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: uncounted
  namespace: both
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: web}]
