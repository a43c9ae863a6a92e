apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmu-exporter
  labels:
    app.kubernetes.io/name: pmu-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pmu-exporter
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmu-exporter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/os, operator: In, values: [linux]}
                  - {key: kubernetes.io/arch, operator: In, values: [arm64, amd64]}
      tolerations:
        - operator: Exists
      containers:
        - name: pmu-exporter
          image: pmu-exporter:0.1.0
          args:
            # The container's own /sys hides the device tree and the node's cgroups.
            - --path.sysfs=/host/sys
            - --kubernetes
            - --kubernetes.node=$(NODE_NAME)
            - --cgroups=/
            - --cgroups=/system.slice/*.service
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports:
            - {name: metrics, containerPort: 10074}
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
          resources:
            # No CPU limit: a throttled exporter would switch its groups late.
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            # Kubernetes gives capabilities only to root. The process that serves becomes nobody, and has none.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, PERFMON, SETUID, SETGID]
          volumeMounts:
            # readOnly does not reach the mounts below a folder, such as efivars. A subPath leaves those out.
            - {name: sys, subPath: ., mountPath: /host/sys, readOnly: true}
            - {name: sys, subPath: fs/cgroup, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: runtime, mountPath: /run/pmu-exporter, readOnly: true}
      volumes:
        - name: sys
          hostPath: {path: /sys, type: Directory}
        # Links whose names are those of the containers. What they lead to is not mounted.
        - name: container-logs
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        # So that `pmuctl exclusive` on the node pauses this pod.
        - name: runtime
          hostPath: {path: /run/pmu-exporter, type: DirectoryOrCreate}
