apiVersion: v1
kind: Pod
metadata:
  name: unit-tests
  namespace: runners-web
spec:
  containers:
    - name: main
      image: example.com/tests:1
      resources:
        requests: {cpu: "3", memory: 2Gi}
