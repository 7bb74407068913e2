highAvailability:
  defaultUnreachableTolerationSeconds: 60
