image:
  repository: pmu-exporter # where you pushed the archive of `make image`
  tag: "" # the chart's version
  digest: "" # such as sha256:…, which `make image` prints
  pullSecrets: []

# Served beside the pods, so that a node's own services can be suspects, and all add up to the node.
cgroups: ["/", "/system.slice/*.service"]
extraArgs: []

# Debian's and Ubuntu's kernels demand SYS_ADMIN. Leave it out where kernel.perf_event_paranoid is 2 or less.
# CRI-O's seccomp profile demands PERFMON.
capabilities: [SYS_ADMIN, PERFMON]

# No CPU limit: a throttled exporter would switch its groups late.
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: [{operator: Exists}]
priorityClassName: ""

# The PodMonitor and the PrometheusRule, which are made if the cluster has the Prometheus Operator.
operator:
  enabled: true
  # kube-prometheus-stack takes only those with the name of its own release.
  labels: {release: kube-prometheus-stack}
  interval: 15s
  # The last of these that a node has is its `pool`. Only nodes of one pool are compared with each other.
  poolLabels:
    - node.kubernetes.io/instance-type
    - eks.amazonaws.com/nodegroup
    - karpenter.sh/nodepool
    - cloud.google.com/gke-nodepool
    - kubernetes.azure.com/agentpool
  # kube-prometheus's account, which may not otherwise list these pods, or nodes. An empty name grants nothing.
  serviceAccount: {namespace: monitoring, name: prometheus-k8s}

dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"} # what Grafana's sidecar looks for

# For the links of PmuWorkloadSlowed.
grafanaUrl: ""
runbookUrl: ""
