apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: elasticquotas.scheduling.sigs.k8s.io
  annotations:
    # The API server wants to know who approved a definition in a group of Kubernetes' own.
    api-approved.kubernetes.io: https://github.com/kubernetes-sigs/scheduler-plugins/pull/52
    # Deleting a definition deletes all its objects, so neither Helm, Argo CD nor Flux may.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: scheduling.sigs.k8s.io
  names: {kind: ElasticQuota, listKind: ElasticQuotaList, plural: elasticquotas, singular: elasticquota}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: '.metadata.labels.quota\.scheduling\.koordinator\.sh/parent'}
        - {name: Min, type: string, jsonPath: .spec.min}
        - {name: Max, type: string, jsonPath: .spec.max}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A share of the cluster. Its labels place it in a tree of quotas.
          type: object
          properties:
            spec:
              type: object
              properties:
                min:
                  description: What its pods can count on, by resource.
                  type: object
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                max:
                  description: The most that its pods may hold, by resource.
                  type: object
                  additionalProperties: *quantity
            status:
              type: object
              properties:
                used:
                  description: What its pods hold, if a scheduler reports it. berthd does not write it.
                  type: object
                  additionalProperties: *quantity
