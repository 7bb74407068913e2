apiVersion: v1
kind: Namespace
metadata:
  name: available
  labels:
    high-availability-config.resources.gardener.cloud/consider: "true"
  annotations:
    high-availability-config.resources.gardener.cloud/failure-tolerance-type: zone
    high-availability-config.resources.gardener.cloud/zones: a, b, c
---
apiVersion: v1
kind: Namespace
metadata:
  name: hosted
  labels:
    berthd/hosted-control-plane: "true"
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: plane
  namespace: hosted
  annotations:
    resource-request-override.hypershift.openshift.io/api.main: memory=0.5Gi
spec:
  releaseImage: example.com/release:1
  controllerAvailabilityPolicy: HighlyAvailable
  nodeSelector: {role: control}
  tolerations: [{key: dedicated, operator: Exists}]
  # HyperShift's own definition requires the rest.
  dns: {baseDomain: planes.example}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume}}}
  infraID: plane
  issuerURL: https://issuer.example
  platform: {type: None}
  pullSecret: {name: pull}
  sshKey: {name: ssh}
  services:
  - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
  - {service: Ignition, servicePublishingStrategy: {type: Route}}
  - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
  - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: both
  labels:
    berthd/hosted-control-plane: "true"
    high-availability-config.resources.gardener.cloud/consider: "true"
  annotations:
    high-availability-config.resources.gardener.cloud/failure-tolerance-type: zone
    high-availability-config.resources.gardener.cloud/zones: a, b, c
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: plane
  namespace: both
  annotations:
    resource-request-override.hypershift.openshift.io/api.main: memory=0.5Gi
spec:
  releaseImage: example.com/release:1
  controllerAvailabilityPolicy: HighlyAvailable
  nodeSelector: {role: control}
  tolerations: [{key: dedicated, operator: Exists}]
  # HyperShift's own definition requires the rest.
  dns: {baseDomain: planes.example}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume}}}
  infraID: plane
  issuerURL: https://issuer.example
  platform: {type: None}
  pullSecret: {name: pull}
  sshKey: {name: ssh}
  services:
  - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
  - {service: Ignition, servicePublishingStrategy: {type: Route}}
  - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
  - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ci-op-1
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: ci-scheduler-runtime-tests}
handler: runc
overhead:
  podFixed: {cpu: 200m}
scheduling:
  nodeSelector: {ci-workload: tests}
  tolerations: [{key: example.com/pool, value: tests, effect: NoSchedule}]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: ci-scheduler-runtime-builds}
handler: runc
overhead:
  podFixed: {cpu: 200m}
scheduling:
  nodeSelector: {ci-workload: builds}
  tolerations: [{key: example.com/pool, value: builds, effect: NoSchedule}]
