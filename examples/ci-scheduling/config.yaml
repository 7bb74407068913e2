ciScheduling:
  enabled: true
  classes:
    - {name: jobs, namespaces: ["runners-*"], shrink: test}
  shrinkTestCpu: 0.5
  avoidNode: {requireAnnotations: {}}
  initContainer: null
