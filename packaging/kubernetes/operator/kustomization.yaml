apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pmu-exporter
labels:
  # kube-prometheus-stack takes only monitors and rules with the name of its own release.
  - pairs: {release: kube-prometheus-stack}
resources:
  - podmonitor.yaml
  - rules.yaml
  - rbac.yaml
