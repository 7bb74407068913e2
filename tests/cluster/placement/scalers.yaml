apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  namespace: available
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 6
---
apiVersion: autoscaling.k8s.io/v1alpha1
kind: Hvpa
metadata:
  name: db
  namespace: available
  labels: {high-availability-config.resources.gardener.cloud/type: server}
spec:
  targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  hpa:
    deploy: true
    template:
      spec: {minReplicas: 1, maxReplicas: 1}
