# Made by `make dashboards`. packaging/kubernetes takes its ConfigMaps from here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generatorOptions: {disableNameSuffixHash: true}
configMapGenerator:
  - {name: pmu-exporter-rules, files: [prometheus/recording-rules.yml, prometheus/alerts.yml]}
  - {name: pmu-exporter-fleet, files: [grafana/pmu-fleet.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-compare, files: [grafana/pmu-compare.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-host, files: [grafana/pmu-host.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-workloads, files: [grafana/pmu-workloads.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-suspects, files: [grafana/pmu-suspects.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-metric, files: [grafana/pmu-metric.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-memory-latency, files: [grafana/pmu-memory-latency.json],
     options: {labels: {grafana_dashboard: "1"}}}
  - {name: pmu-exporter-health, files: [grafana/pmu-health.json],
     options: {labels: {grafana_dashboard: "1"}}}
