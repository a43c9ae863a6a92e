# With the Prometheus Operator, apply operator/ too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pmu-exporter
resources:
  - namespace.yaml
  - daemonset.yaml
  - ../../dashboards
images:
  - name: pmu-exporter
    newName: pmu-exporter # where you pushed the archive of `make image`
