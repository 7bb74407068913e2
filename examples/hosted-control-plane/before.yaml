apiVersion: apps/v1
kind: Deployment
metadata:
  name: log-shipper
  namespace: clusters-blue
  labels:
    berthd/hosted-control-plane: "true"
spec:
  replicas: 1
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      containers:
        - {name: main, image: example.com/log-shipper:1}
