# For a Prometheus without the Operator to mount.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" . }}-rules
  namespace: {{ .Release.Namespace }}
data:
  recording-rules.yml: {{ .Files.Get "dashboards/prometheus/recording-rules.yml" | toJson }}
  alerts.yml: {{ include "alerts" . | toJson }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $json := .Files.Glob "dashboards/grafana/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" $ }}-{{ base $path | trimPrefix "pmu-" | trimSuffix ".json" }}
  namespace: {{ $.Release.Namespace }}
  labels: {{ toJson $.Values.dashboards.labels }}
data:
  {{ base $path }}: {{ toString $json | toJson }}
{{- end }}
{{- end }}
