quota:
  multiQuotaTree: true
ciScheduling:
  enabled: true
  initContainer: null
  avoidNode:
    requireAnnotations: {}
