# Runs check over the whole cluster. The Job fails unless the verdict is healthy, and its log is the report.
apiVersion: v1
kind: Namespace
metadata:
  name: meshdx
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: meshdx
  namespace: meshdx
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: meshdx
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: meshdx }
subjects:
  - { kind: ServiceAccount, name: meshdx, namespace: meshdx }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: check
  namespace: meshdx
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      # It has to work while the mesh does not.
      labels: { sidecar.istio.io/inject: "false" }
      annotations: { linkerd.io/inject: disabled }
    spec:
      serviceAccountName: meshdx
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: check
          image: meshdx:0.1.0
          args: [check, --all-namespaces]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # gRPC reaches a port-forward through a Unix socket.
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
      volumes: [{ name: tmp, emptyDir: {} }]
