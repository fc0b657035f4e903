# Lets preflight read YuniKorn's queues. Without it, a job that names a queue which does not exist
# may run in another: YuniKorn falls back to root.default, and tells nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-volcano-queue-reader
  namespace: yunikorn
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [yunikorn-configs, yunikorn-defaults]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-volcano-queue-reader
  namespace: yunikorn
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spark-volcano-queue-reader}
subjects:
  # Every service account. Narrow it to system:serviceaccounts:NAMESPACE, or name your users.
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
