# The rights to see, follow and cancel jobs. Give your on-call a RoleBinding to it in each namespace
# that runs jobs, and spark-volcano-reader of rbac-cluster.yaml. Do not bind it for the whole
# cluster: whoever may patch a pod can run code with that pod's Secrets.
#
# It reads no ConfigMap. So it sees no outcome of an ended job whose driver is gone, and a job that
# it cancels leaves one only where the controller runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spark-volcano-on-call
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/log, namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events, resourcequotas]
    verbs: [list, watch]
