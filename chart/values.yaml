# Deployment: replicas on any nodes. DaemonSet: a pod on each control-plane node, with the store on the host.
# External: only what a daemon outside the cluster needs.
mode: Deployment

# No image is published. Build one from the Dockerfile, and name it here.
image:
  repository: localhost/berthd
  # The chart's appVersion if empty.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# berthd's configuration. A change reaches the running pods without a restart.
config: {}

definitions:
  # Install ElasticQuota and ClusterColocationProfile. Leave this off where Koordinator's chart is, or will
  # be, installed. Nothing that removes berthd removes them.
  install: false

# For mode Deployment.
replicas: 2
# For mode DaemonSet: a folder of berthd's own on each node.
hostPath: /var/lib/berthd

# The TLS port, which the API server must be able to reach.
port: 9443
# The plain port, on the pod's loopback.
queryPort: 9440
hostNetwork: false

# For how long a pod that is ending still answers, while the API servers learn that it is going.
drainSeconds: 15

tls:
  # A Secret with tls.crt, tls.key and ca.crt for berthd.NAMESPACE.svc. If empty, berthd makes its own.
  secretName: ""
  # A ConfigMap with ca.crt. Callers of the webhooks must then show a certificate that it signed.
  clientCAConfigMapName: ""

log:
  level: info
  format: json

# If empty, the chart creates the class berthd, with the highest value that is not reserved for the system.
priorityClassName: ""

# Memory grows with the cluster. There is no limit, so that growth cannot take all replicas down at once.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

# If empty, a DaemonSet runs on the control-plane nodes.
nodeSelector: {}
# A DaemonSet also tolerates the control plane's taint.
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
