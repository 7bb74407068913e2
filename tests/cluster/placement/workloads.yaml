apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: available
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: example.com/web:1}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: available
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: example.com/db:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: hosted
spec:
  replicas: 1
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: main, image: example.com/api:1}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
  namespace: hosted
spec:
  replicas: 1
  selector: {matchLabels: {app: etcd}}
  template:
    metadata: {labels: {app: etcd}}
    spec:
      containers: [{name: main, image: example.com/etcd:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: hosted
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: example.com/agent:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: both
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  replicas: 1
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers: [{name: main, image: example.com/gateway:1}]
      initContainers: [{name: setup, image: example.com/setup:1}]
      # Lists of its own, which an apply replaces or merges and berthd then adds to again.
      tolerations: [{key: spot, operator: Exists}]
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}
        - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: gateway}}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
