hostedControlPlane:
  defaults:
    priorityClass: hypershift-control-plane
  workloads:
    log-shipper:
      resources:
        main: {requests: {cpu: 50m, memory: 64Mi}}
