apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hvpas.autoscaling.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, for tests only
spec:
  group: autoscaling.k8s.io
  names:
    kind: Hvpa
    plural: hvpas
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      subresources:
        status: {}
