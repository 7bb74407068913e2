quota:
  enabled: true
