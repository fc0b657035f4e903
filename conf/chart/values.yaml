image:
  # Required, since no image is published. Build the project's Containerfile.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Namespaces that run jobs. Each must exist, and gets the accounts and Roles of rbac.yaml.
namespaces: []

# Users, groups or service accounts, as the subjects of a binding:
#   - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: data-engineers}
# These may submit jobs in all those namespaces.
submitters: []
# These may see, follow and cancel any job there.
onCall: []

# Whether to create the classes of priority-classes.yaml.
priorityClasses: true

controller:
  replicas: 2
  # The flags --starvation-timeout and --min-starvation-timeout, such as 10m.
  starvationTimeout: ""
  minStarvationTimeout: ""
  # The flag --pack.
  pack: false
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  podLabels: {}
  podAnnotations: {}

# These two need the Prometheus Operator's CRDs. `labels` are those by which it selects them.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
