# Has the Prometheus Operator scrape berthd, as an account that may only read from berthd.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berthd-scraper, namespace: berthd-system}
---
apiVersion: v1
kind: Secret
metadata:
  name: berthd-scraper
  namespace: berthd-system
  annotations: {kubernetes.io/service-account.name: berthd-scraper}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berthd-scraper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berthd-reader}
subjects: [{kind: ServiceAccount, name: berthd-scraper, namespace: berthd-system}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: berthd, namespace: berthd-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berthd}
  endpoints:
    - port: https
      scheme: https
      authorization:
        credentials: {name: berthd-scraper, key: token}
      tlsConfig:
        serverName: berthd.berthd-system.svc
        ca:
          configMap: {name: berthd-ca, key: ca.crt}
