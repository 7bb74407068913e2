apiVersion: v1
kind: Namespace
metadata: {name: runners-web}
---
apiVersion: v1
kind: Node
metadata:
  name: busy
  creationTimestamp: "2020-01-01T00:00:00Z"
  labels: {ci-workload: jobs, kubernetes.io/hostname: busy}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: idle
  creationTimestamp: "2020-01-01T00:00:00Z"
  labels: {ci-workload: jobs, kubernetes.io/hostname: idle}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: lint
  namespace: runners-web
  labels: {ci-workload: jobs}
spec:
  nodeName: busy
  containers: [{name: main, image: example.com/lint:1}]
status: {phase: Running}
