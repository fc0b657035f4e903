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
{{- if .Values.onCall }}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-volcano-on-call
  namespace: {{ quote . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spark-volcano-on-call}
subjects: {{ toJson $.Values.onCall }}
{{- end }}
{{- end }}
