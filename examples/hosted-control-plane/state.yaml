apiVersion: v1
kind: Namespace
metadata: {name: clusters-blue}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: blue
  namespace: clusters-blue
  annotations:
    resource-request-override.hypershift.openshift.io/log-shipper.main: memory=256Mi
spec:
  controllerAvailabilityPolicy: HighlyAvailable
  releaseImage: example.com/release:4.20
  platform: {type: AWS}
