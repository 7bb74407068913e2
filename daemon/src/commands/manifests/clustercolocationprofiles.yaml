apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercolocationprofiles.config.koordinator.sh
  annotations:
    # Deleting a definition deletes all its objects, so neither Helm, Argo CD nor Flux may.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: config.koordinator.sh
  names:
    kind: ClusterColocationProfile
    listKind: ClusterColocationProfileList
    plural: clustercolocationprofiles
    singular: clustercolocationprofile
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: QoS, type: string, jsonPath: .spec.qosClass}
        - {name: Priority-Class, type: string, jsonPath: .spec.priorityClassName}
        - {name: Scheduler, type: string, jsonPath: .spec.schedulerName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What to change in the new pods that it selects.
          type: object
          properties:
            spec:
              type: object
              properties:
                namespaceSelector:
                  description: The namespaces that it applies in; all if unset.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: &selector
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, description: "In, NotIn, Exists or DoesNotExist."}
                          values: {type: array, x-kubernetes-list-type: atomic, items: {type: string}}
                selector:
                  description: The pods that it applies to; all if unset.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: *selector
                probability:
                  description: The percentage of those pods that it changes, as 30 or "30%"; all if unset.
                  x-kubernetes-int-or-string: true
                qosClass:
                  description: Becomes the label koordinator.sh/qosClass.
                  type: string
                  enum: [LSE, LSR, LS, BE, SYSTEM]
                priorityClassName:
                  description: The PriorityClass whose name and value the pod gets.
                  type: string
                koordinatorPriority:
                  description: Becomes the label koordinator.sh/priority, which orders the pods of one class.
                  type: integer
                  format: int32
                schedulerName:
                  description: The scheduler that the pod goes to.
                  type: string
                labels:
                  description: Labels to set.
                  type: object
                  additionalProperties: {type: string}
                annotations:
                  description: Annotations to set.
                  type: object
                  additionalProperties: {type: string}
                labelKeysMapping:
                  description: Copies the label that a key names to the label that its value names.
                  type: object
                  additionalProperties: {type: string}
                annotationKeysMapping:
                  description: Copies the annotation that a key names to the annotation that its value names.
                  type: object
                  additionalProperties: {type: string}
                labelSuffixes:
                  description: Text to append to the value of each of these labels.
                  type: object
                  additionalProperties: {type: string}
                patch:
                  description: A strategic merge patch of the pod.
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
