# These need recording-rules.yml. An idle host raises none, and nor does one that never had a PMU.
groups:
  - name: pmu-exporter-alerts
    rules:
      # `up` is 0 for a dead daemon, and absent for a host that was taken out of service.
      - alert: PmuCountingStopped
        expr: |
          up
          and on (job, instance) (
            instance:pmu_last_counted:timestamp > time() - 86400
            or instance:pmu_last_counted:timestamp and on (job, instance) up == 0
            or pmu_unavailable{what="hardware", reason="counters_taken"})
          unless on (job, instance) rate(pmu_event_counted_seconds_total{core!="", event="cpu_cycles"}[5m]) > 0
          unless on (job, instance) max_over_time(pmu_paused[5m]) == 1
          unless on (job, instance) changes(process_start_time_seconds[5m]) >= 2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} no longer counts hardware events"
          description: >-
            The daemon is down, or something else has taken the PMU. Run pmuctl doctor on the host.

      - alert: PmuCoverageLow
        expr: |
          instance_core:pmu_coverage:ratio_rate5m > 0 < 0.75
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.instance }} counts {{ $value | humanizePercentage }} of the time on {{ $labels.core }}
          description: >-
            Another user of the PMU, such as perf or a guest, holds counters, so numbers are rougher and may
            miss whole CPUs. Run pmuctl doctor on the host, or raise --spare-counters.

      - alert: PmuCoreTypeNotCounted
        expr: |
          max without (pmu, midr, table, platform, model, virtualized) (pmu_info{core!=""})
          unless on (job, instance, core) rate(pmu_event_counted_seconds_total{event="cpu_cycles"}[5m]) > 0
          and on (job, instance) rate(pmu_event_counted_seconds_total{core!="", event="cpu_cycles"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not count its {{ $labels.core }} cores"
          description: >-
            Its other cores are counted, so its numbers describe only a part of it. Run pmuctl doctor on the host.

      - alert: PmuMetricsLost
        expr: |
          count without (pmu, what, reason) (pmu_unavailable{core!="", reason="counters_taken"})
          and on (job, instance, core) rate(pmu_event_counted_seconds_total{event="cpu_cycles"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has lost {{ $value }} metrics on {{ $labels.core }}"
          description: >-
            Another program has pinned the counters that they need. Run pmuctl doctor on the host.

      - alert: PmuPausedTooLong
        expr: pmu_paused == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has been paused for an hour"
          description: >-
            A pmuctl command has the PMU to itself, and nothing is counted until it ends.

      - alert: PmuRestarting
        expr: |
          changes(process_start_time_seconds[15m]) >= 4
          and on (job, instance) last_over_time(pmu_hardware_available[15m])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps restarting"
          description: >-
            The daemon has started four times or more in 15 minutes. Its log names the fault.

      - alert: PmuReloadFailed
        expr: pmu_exporter_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could not reload its config"
          description: >-
            The daemon goes on with the old config, and would not start again. Its log names the fault.

      # Two hosts cannot show which of them is the odd one. All of the host's 95% interval must be below.
      - alert: PmuIpcBelowPeers
        expr: |
          instance_core:pmu_ipc_to_peers:ratio < 0.6
          and on (job, pool, platform, core) job_platform_core:pmu_loaded_hosts:count >= 3
          unless on (job, instance, core) (
            instance_core:pmu_ipc_to_peers:ratio * on (job, instance, core) (
              1 + instance_core:pmu_metric_margin:rate5m{metric="ipc"} / instance_core:pmu_metric:ratio_rate5m
            ) >= 0.6)
        for: 30m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.instance }} has {{ $value | humanizePercentage }} of its peers' IPC on {{ $labels.core }}
          description: >-
            It needs more cycles for each instruction than loaded hosts with the same job, pool, platform and core.
            The Host dashboard shows where they go.

      # An antagonist may rest for a few minutes.
      - alert: PmuWorkloadSlowed
        expr: last_over_time(cgroup:pmu_slowdown:ratio[4m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup_name }} on {{ $labels.instance }} takes {{ $value | printf "%.1f" }} times its usual
            cycles for each instruction
          description: >-
            {{ with printf "topk(1, %[1]s or last_over_time(%[1]s[5m]) unless on () %[1]s)"
            (printf "victim_cgroup:pmu_suspect:score{job=%q, instance=%q, victim=%q}"
            $labels.job $labels.instance $labels.cgroup_name) | query -}}
            The first suspect is {{ . | first | label "cgroup_name" }}.
            {{- else -}}
            No neighbour stands out, so look for a change in the workload itself.
            {{- end }}
          dashboard_url: "/d/pmu-suspects?var-job={{ $labels.job | urlquery }}\
            &var-instance={{ $labels.instance | urlquery }}&var-victim={{ $labels.cgroup_name | urlquery }}"
          runbook_url: file:///usr/share/doc/pmu-exporter/docs/slow-workload.md
