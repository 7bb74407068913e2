highAvailability:
  defaultNotReadyTolerationSeconds: 60
hostedControlPlane:
  defaults:
    priorityClass: hypershift-control-plane
    setDefaultSecurityContext: true
    additionalLabels: {tier: control}
    securityContexts:
      main: {capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    # Without the fields that the API server fills in, and with a quantity that it rewrites.
    readinessProbes:
      main: {httpGet: {port: 8080}}
      setup: {exec: {command: ["true"]}}
    resources:
      main: {requests: {cpu: 0.1}, limits: {memory: 1Gi}}
ciScheduling:
  enabled: true
  shrinkTestCpu: 0.5
  disableNodeScaleDown: true
  avoidNode: {minAgeSeconds: 0, requireAnnotations: {}}
