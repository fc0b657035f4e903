{{- /* As conf/rbac-cluster.yaml and conf/rbac.yaml, which say what each right is for. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spark-volcano-reader
  {{ include "spark-volcano.kept" $ }}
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
  {{ include "spark-volcano.kept" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spark-volcano-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
  {{- range concat .Values.submitters .Values.onCall }}
  - {{ toJson . }}
  {{- end }}
{{- range .Values.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spark
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spark-submitter
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-driver
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
rules:
  - apiGroups: [""]
    resources: [pods, configmaps, services, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-submitter
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [spark-volcano-controller]
    verbs: [get]
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [create, patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts, namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-driver
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spark-driver}
subjects:
  - {kind: ServiceAccount, name: spark}
  - {kind: ServiceAccount, name: spark-submitter}
  {{- range $.Values.submitters }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-submitter
  namespace: {{ quote . }}
  {{ include "spark-volcano.kept" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spark-submitter}
subjects:
  - {kind: ServiceAccount, name: spark-submitter}
  {{- range $.Values.submitters }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
