apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercolocationprofiles.config.koordinator.sh
spec:
  group: config.koordinator.sh
  names:
    kind: ClusterColocationProfile
    plural: clustercolocationprofiles
  scope: Cluster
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
