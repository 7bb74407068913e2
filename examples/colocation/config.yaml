# The policy is on by default.
colocation:
  enabled: true
