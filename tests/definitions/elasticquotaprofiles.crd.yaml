apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: elasticquotaprofiles.quota.koordinator.sh
spec:
  group: quota.koordinator.sh
  names:
    kind: ElasticQuotaProfile
    plural: elasticquotaprofiles
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
