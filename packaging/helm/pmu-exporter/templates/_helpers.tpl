{{- define "name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- end }}

{{- define "labels" -}}
app.kubernetes.io/name: pmu-exporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "alerts" -}}
{{- $alerts := .Files.Get "dashboards/prometheus/alerts.yml" }}
{{- $alerts = replace "\"/d/" (printf "\"%s/d/" (trimSuffix "/" .Values.grafanaUrl)) $alerts }}
{{- with .Values.runbookUrl }}
{{- $alerts = regexReplaceAllLiteral "file://\\S+" $alerts (quote .) }}
{{- end }}
{{- $alerts }}
{{- end }}
