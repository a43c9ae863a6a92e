# kube-prometheus's account may not otherwise list these pods, or the nodes whose labels name their pools.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pmu-exporter-discovery
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pmu-exporter-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pmu-exporter-discovery}
subjects:
  - {kind: ServiceAccount, namespace: monitoring, name: prometheus-k8s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pmu-exporter-discovery
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pmu-exporter-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pmu-exporter-discovery}
subjects:
  - {kind: ServiceAccount, namespace: monitoring, name: prometheus-k8s}
