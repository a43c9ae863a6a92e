{{- if and .Values.operator.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.operator.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  attachMetadata: {node: {{ not (empty .Values.operator.poolLabels) }}}
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.operator.interval }}
      honorLabels: true
      relabelings:
        - {action: labeldrop, regex: namespace|pod|container}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        {{- range .Values.operator.poolLabels }}
        - {sourceLabels: [__meta_kubernetes_node_label_{{ regexReplaceAll "\\W" . "_" }}], regex: (.+), targetLabel: pool}
        {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.operator.labels }}
spec:
  {{- $recording := .Files.Get "dashboards/prometheus/recording-rules.yml" | fromYaml }}
  groups: {{- concat $recording.groups (include "alerts" . | fromYaml).groups | toYaml | nindent 4 }}
{{- if .Values.operator.serviceAccount.name }}
{{- range $kind, $resource := dict "Role" "pods" "ClusterRole" "nodes" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "name" $ }}-discovery
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
rules:
  - {apiGroups: [""], resources: [{{ $resource }}], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "name" $ }}-discovery
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "name" $ }}-discovery}
subjects:
  - {{ merge (dict "kind" "ServiceAccount") $.Values.operator.serviceAccount | toJson }}
{{- end }}
{{- end }}
{{- end }}
