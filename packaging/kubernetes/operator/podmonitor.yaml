apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pmu-exporter
spec:
  jobLabel: app.kubernetes.io/name
  attachMetadata: {node: true}
  selector:
    matchLabels:
      app.kubernetes.io/name: pmu-exporter
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # The series describe a node, and where they name a pod it is not the exporter's own.
      honorLabels: true
      relabelings:
        - {action: labeldrop, regex: namespace|pod|container}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        # The last of these that a node has is its pool.
        - {sourceLabels: [__meta_kubernetes_node_label_node_kubernetes_io_instance_type], regex: (.+), targetLabel: pool}
        - {sourceLabels: [__meta_kubernetes_node_label_eks_amazonaws_com_nodegroup], regex: (.+), targetLabel: pool}
        - {sourceLabels: [__meta_kubernetes_node_label_karpenter_sh_nodepool], regex: (.+), targetLabel: pool}
        - {sourceLabels: [__meta_kubernetes_node_label_cloud_google_com_gke_nodepool], regex: (.+), targetLabel: pool}
        - {sourceLabels: [__meta_kubernetes_node_label_kubernetes_azure_com_agentpool], regex: (.+), targetLabel: pool}
