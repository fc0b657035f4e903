# Optional rights to read queues, groups, priority classes and nodes. Jobs run without them, but
# preflight then skips some checks, `explain` has no figures to give, Volcano binds the executors,
# and a waiting job is hidden only for jobs of its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spark-volcano-reader
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spark-volcano-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spark-volcano-reader}
subjects:
  # Every service account. Narrow it to system:serviceaccounts:NAMESPACE, or name your users.
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
