# The Fleet dashboard and the alerts read these. They need a scrape interval of at most 1 minute.
# One group, since each rule may read what an earlier one has just written.
groups:
  - name: pmu-exporter-recording
    rules:
      # By job. Numerators and denominators stay apart, so that a ratio over several jobs is still right.
      - record: job:pmu_hosts:count
        expr: count by (job) (pmu_hardware_available)
      - record: job_core:pmu_metric_numerator:rate5m
        expr: sum by (job, core, metric) (rate(pmu_metric_numerator_total{core!=""}[5m]))
      - record: job_core:pmu_metric_denominator:rate5m
        expr: sum by (job, core, metric) (rate(pmu_metric_denominator_total{core!=""}[5m]))
      - record: job_core:pmu_metric_variance:rate5m
        expr: sum by (job, core, metric) (rate(pmu_metric_variance_total{core!=""}[5m]))

      # Only a host that was there for the whole range, with the same labels, has a rate over it. The
      # daemon's clock shows that too, where the scrape at the start of the range failed.
      - record: instance_core:pmu_cpus:avg5m
        expr: |
          sum without (pmu) (
            avg_over_time(pmu_cpus{core!=""}[5m]) and pmu_cpus
            and ignoring (pmu, core, events) (
              pmu_cpus offset 5m or rate(pmu_exporter_read_time_seconds{events="hardware"}[5m]) > 0.99)
            unless on (job, instance) changes(process_start_time_seconds[5m]) > 0
          ) > 0
      # Cycles are in every group, so they should be counted all of the time.
      - record: instance_core:pmu_coverage:ratio_rate5m
        expr: |
          sum without (pmu, event) (rate(pmu_event_counted_seconds_total{core!="", event="cpu_cycles"}[5m]))
          / instance_core:pmu_cpus:avg5m
      # Time that was not counted is missing from the totals, which would make the CPUs look slower.
      - record: instance_core:pmu_events_per_cpu:rate5m
        expr: |
          sum without (pmu) (rate(pmu_events_total{core!="", event=~"cpu_cycles|inst_retired"}[5m]))
          / ignoring (event) group_left () (
            instance_core:pmu_cpus:avg5m and instance_core:pmu_coverage:ratio_rate5m > 0.98)

      # By host and core type: only what it takes to find a host that stands out, and to say why.
      - record: instance_core:pmu_metric:ratio_rate5m
        expr: |
          sum without (pmu) (rate(pmu_metric_numerator_total{core!="",
            metric=~"ipc|frontend_stall_ratio|backend_stall_ratio|llc_read_mpki|branch_mpki"}[5m]))
          / (sum without (pmu) (rate(pmu_metric_denominator_total{core!="",
            metric=~"ipc|frontend_stall_ratio|backend_stall_ratio|llc_read_mpki|branch_mpki"}[5m])) > 0)
          and ignoring (pmu, metric) pmu_cpus
      # Half of the 95% interval of each of those.
      - record: instance_core:pmu_metric_margin:rate5m
        expr: |
          1.96 * sqrt(sum without (pmu) (increase(pmu_metric_variance_total{core!="",
            metric=~"ipc|frontend_stall_ratio|backend_stall_ratio|llc_read_mpki|branch_mpki"}[5m])))
          / (sum without (pmu) (increase(pmu_metric_denominator_total{core!="",
            metric=~"ipc|frontend_stall_ratio|backend_stall_ratio|llc_read_mpki|branch_mpki"}[5m])) > 0)
          and instance_core:pmu_metric:ratio_rate5m

      # A host is loaded from where pmuctl top stops calling it idle. Some idle CPUs go on counting cycles, so
      # it must retire instructions too. topk keeps the join whole while one host has two platforms.
      - record: instance_core:pmu_loaded_ipc:ratio_rate5m
        expr: |
          max without (metric) (
            instance_core:pmu_metric:ratio_rate5m{metric="ipc"}
            and on (job, instance, core) instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"}
              >= ignoring (event) 1e7 + 2e8 / instance_core:pmu_cpus:avg5m
            and on (job, instance, core) instance_core:pmu_events_per_cpu:rate5m{event="inst_retired"}
              >= ignoring (event) (1e7 + 2e8 / instance_core:pmu_cpus:avg5m) / 15
          )
          * on (job, instance, core) group_left (platform) topk by (job, instance, core) (1, pmu_info{core!=""})

      # Peers are the loaded hosts with the same job, platform and core.
      - record: job_platform_core:pmu_loaded_hosts:count
        expr: count by (job, platform, core) (instance_core:pmu_loaded_ipc:ratio_rate5m)
      - record: instance_core:pmu_ipc_to_peers:ratio
        expr: |
          instance_core:pmu_loaded_ipc:ratio_rate5m
          / on (job, platform, core) group_left () (
            quantile by (job, platform, core) (0.5, instance_core:pmu_loaded_ipc:ratio_rate5m)
            and job_platform_core:pmu_loaded_hosts:count >= 2
          )
      # The rows of Fleet's table, so that opening it does not read every host.
      - record: instance_core:pmu_outlier_metric:ratio_rate5m
        expr: |
          (
            label_replace(instance_core:pmu_ipc_to_peers:ratio, "metric", "ipc_to_peers", "", "")
            or instance_core:pmu_metric:ratio_rate5m
          )
          and on (job, instance, core) topk by (job, core) (20, abs(ln(instance_core:pmu_ipc_to_peers:ratio)))

      - record: job_core:pmu_cycles:rate5m
        expr: |
          sum by (job, core) (
            instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"}
            * ignoring (event) instance_core:pmu_cpus:avg5m)
      - record: job_core:pmu_cpus:avg5m
        expr: |
          sum by (job, core) (
            instance_core:pmu_cpus:avg5m
            and ignoring (event) instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"})

      # It carries itself forward while the target exists, so that an alert can outlast the daemon's own series.
      - record: instance:pmu_last_counted:timestamp
        expr: |
          max by (job, instance) (timestamp(pmu_hardware_available == 1))
          or max by (job, instance) (last_over_time(instance:pmu_last_counted:timestamp[2h]))
            and on (job, instance) up

      # With --uncore. Memory controllers and the mesh see the same traffic, so the mesh is only the fallback.
      - record: instance:pmu_memory_bytes:rate5m
        expr: |
          sum by (job, instance) (rate(pmu_memory_read_bytes_total[5m]))
            + sum by (job, instance) (rate(pmu_memory_written_bytes_total[5m]))
          or sum by (job, instance) (rate(pmu_memory_transferred_bytes_total[5m]))
      - record: job:pmu_memory_bytes:rate5m
        expr: sum by (job) (instance:pmu_memory_bytes:rate5m)
