apiVersion: v1
kind: ServiceAccount
metadata: {name: cost-centre, namespace: berthd-system}
---
# The only right that it needs. It reads nothing from the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cost-centre}
rules:
  - nonResourceURLs: [/v1/lookup]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cost-centre}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cost-centre}
subjects:
  - {kind: ServiceAccount, name: cost-centre, namespace: berthd-system}
---
apiVersion: v1
kind: Service
metadata: {name: cost-centre, namespace: berthd-system}
spec:
  selector: {app: cost-centre}
  ports:
    - {port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cost-centre, namespace: berthd-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cost-centre}
  template:
    metadata:
      labels: {app: cost-centre}
    spec:
      serviceAccountName: cost-centre
      # The script has no handler for SIGTERM, which ends any process but a container's first.
      shareProcessNamespace: true
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: webhook
          image: python:3.13-slim
          command:
            - python3
            - /code/webhook.py
            - --host=0.0.0.0
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --berthd=https://berthd.berthd-system.svc
            - --berthd-ca=/berthd/ca.crt
            - --berthd-token=/var/run/secrets/kubernetes.io/serviceaccount/token
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            tcpSocket: {port: https}
          # Time for API servers to stop sending to a pod that is ending.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: tls, mountPath: /tls}
            - {name: berthd, mountPath: /berthd}
      volumes:
        - {name: code, configMap: {name: cost-centre}}
        - {name: tls, secret: {secretName: cost-centre-tls}}
        - {name: berthd, configMap: {name: berthd-ca}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: cost-centre}
webhooks:
  - name: cost-centre.example.com
    clientConfig:
      service: {name: cost-centre, namespace: berthd-system}
      caBundle: CA_BUNDLE
    # Namespaces opt in, so the webhook cannot block its own pods, or berthd's.
    namespaceSelector:
      matchLabels: {example.com/billed: "true"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    # A later webhook may give the pod another quota label.
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
