# The cluster of `berthd demo`.
apiVersion: v1
kind: Namespace
metadata:
  name: quotas
---
apiVersion: v1
kind: Namespace
metadata:
  name: search
  labels:
    high-availability-config.resources.gardener.cloud/consider: "true"
  annotations:
    high-availability-config.resources.gardener.cloud/failure-tolerance-type: zone
    high-availability-config.resources.gardener.cloud/zones: a,b,c
---
apiVersion: v1
kind: Namespace
metadata:
  name: checkout
---
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels:
    koordinator.sh/enable-colocation: "true"
---
apiVersion: v1
kind: Namespace
metadata:
  name: training
---
apiVersion: v1
kind: Namespace
metadata:
  name: ci-op-demo
---
apiVersion: v1
kind: Namespace
metadata:
  name: clusters-east
  labels:
    berthd/hosted-control-plane: "true"
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: koord-batch}
value: 5500
preemptionPolicy: PreemptLowerPriority
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: koord-prod}
value: 9500
preemptionPolicy: PreemptLowerPriority
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: batch}
spec:
  namespaceSelector:
    matchLabels: {koordinator.sh/enable-colocation: "true"}
  selector:
    matchLabels: {tier: batch}
  qosClass: BE
  priorityClassName: koord-batch
  schedulerName: koord-scheduler
---
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: online}
spec:
  selector:
    matchLabels: {tier: online}
  qosClass: LS
  priorityClassName: koord-prod
  schedulerName: koord-scheduler
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: shop
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/is-parent: "true"}
spec:
  min: {cpu: 48, memory: 192Gi}
  max: {cpu: 80, memory: 320Gi}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: search
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: shop}
  annotations: {quota.scheduling.koordinator.sh/namespaces: '["search"]'}
spec:
  min: {cpu: 24, memory: 96Gi}
  max: {cpu: 64, memory: 256Gi}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: checkout
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: shop}
  annotations: {quota.scheduling.koordinator.sh/namespaces: '["checkout"]'}
spec:
  min: {cpu: 16, memory: 64Gi}
  max: {cpu: 32, memory: 128Gi}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: data
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/is-parent: "true"}
spec:
  min: {cpu: 32, memory: 128Gi}
  max: {cpu: 64, memory: 256Gi, kubernetes.io/batch-cpu: 40k}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: analytics
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: data}
  annotations: {quota.scheduling.koordinator.sh/namespaces: '["analytics"]'}
spec:
  min: {cpu: 8, memory: 32Gi}
  max: {cpu: 24, memory: 96Gi, kubernetes.io/batch-cpu: 40k}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: training
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: data}
  annotations: {quota.scheduling.koordinator.sh/namespaces: '["training"]'}
spec:
  # A fault for `berthd audit`: with analytics this is more than data has.
  min: {cpu: 28, memory: 80Gi}
  max: {cpu: 48, memory: 192Gi, kubernetes.io/batch-cpu: 40k}
---
apiVersion: quota.koordinator.sh/v1alpha1
kind: ElasticQuotaProfile
metadata:
  name: gpu
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/tree-id: gpu}
spec:
  quotaName: gpu
  nodeSelector:
    matchLabels: {pool: gpu}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: ceiling, namespace: checkout}
spec:
  hard: {requests.cpu: "64"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: frontend, namespace: search}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: frontend}
  minReplicas: 2
  maxReplicas: 12
---
apiVersion: autoscaling.k8s.io/v1alpha1
kind: Hvpa
metadata: {name: indexer, namespace: search}
spec:
  targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: indexer}
  hpa:
    deploy: true
    template:
      spec: {minReplicas: 2, maxReplicas: 8}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata: {name: east, namespace: clusters-east}
spec:
  controllerAvailabilityPolicy: HighlyAvailable
  releaseImage: example.com/release:4.20
  platform: {type: AWS}
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {kubernetes.io/hostname: node-1, topology.kubernetes.io/zone: a}
status:
  allocatable: {cpu: 32, memory: 128Gi, kubernetes.io/batch-cpu: 12k, kubernetes.io/batch-memory: 48Gi}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels: {kubernetes.io/hostname: node-2, topology.kubernetes.io/zone: b}
status:
  allocatable: {cpu: 32, memory: 128Gi, kubernetes.io/batch-cpu: 12k, kubernetes.io/batch-memory: 48Gi}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  labels: {kubernetes.io/hostname: node-3, topology.kubernetes.io/zone: c}
status:
  allocatable: {cpu: 32, memory: 128Gi, kubernetes.io/batch-cpu: 12k, kubernetes.io/batch-memory: 48Gi}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: ci-1
  labels: {kubernetes.io/hostname: ci-1, topology.kubernetes.io/zone: a, ci-workload: tests}
status:
  allocatable: {cpu: 8, memory: 32Gi}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: ci-2
  labels: {kubernetes.io/hostname: ci-2, topology.kubernetes.io/zone: b, ci-workload: tests}
status:
  allocatable: {cpu: 8, memory: 32Gi}
  conditions: [{type: Ready, status: "True"}]
---
# The rest are faults for `berthd audit`. A quota whose parent is gone:
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: legacy
  namespace: quotas
  labels: {quota.scheduling.koordinator.sh/parent: platform}
spec:
  min: {cpu: 2}
  max: {cpu: 4}
---
# A profile whose PriorityClass was never created:
apiVersion: config.koordinator.sh/v1alpha1
kind: ClusterColocationProfile
metadata: {name: preview}
spec:
  selector:
    matchLabels: {tier: preview}
  qosClass: LS
  priorityClassName: koord-mid
---
# A pod that is older than the profile that matches it:
apiVersion: v1
kind: Pod
metadata:
  name: nightly-report
  namespace: analytics
  labels: {app: report, tier: batch}
spec:
  nodeName: node-1
  containers: [{name: report, image: report, resources: {requests: {cpu: 1, memory: 2Gi}}}]
status: {phase: Running}
---
# A pod with a misspelt quota, which also asks to be a batch pod in a namespace that has not opted in:
apiVersion: v1
kind: Pod
metadata:
  name: reindex
  namespace: search
  labels: {app: reindex, tier: batch, quota.scheduling.koordinator.sh/name: serach}
spec:
  nodeName: node-2
  containers: [{name: reindex, image: reindex, resources: {requests: {cpu: 2, memory: 4Gi}}}]
status: {phase: Running}
