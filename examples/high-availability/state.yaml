apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    high-availability-config.resources.gardener.cloud/consider: "true"
  annotations:
    high-availability-config.resources.gardener.cloud/failure-tolerance-type: zone
    high-availability-config.resources.gardener.cloud/zones: east-1,east-2,east-3
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: cart, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cart}
  minReplicas: 2
  maxReplicas: 8
---
apiVersion: v1
kind: Node
metadata: {name: node-1}
---
apiVersion: v1
kind: Node
metadata: {name: node-2}
