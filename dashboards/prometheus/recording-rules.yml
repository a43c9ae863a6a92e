# Made by scripts/dashboards/rules.py. The Fleet dashboard and the alerts read these.
# They need a scrape interval of at most 1 minute.
# One group, since each rule may read what an earlier one has just written.
groups:
  - name: pmu-exporter-recording
    rules:
      - record: job:pmu_hosts:count
        expr: |
          count by (job) (pmu_hardware_available)

      # Only a host that counted the same things for the whole range, with the same labels, has a rate over it.
      # After a gap in its scrapes, the rate of the daemon's clock is below 1.
      - record: instance:pmu_steady:bool5m
        expr: |
          group by (job, instance) (pmu_hardware_available and pmu_hardware_available offset 5m
          and ignoring (events) rate(pmu_exporter_read_time_seconds[5m]) > 0.99)
          unless on (job, instance) changes(process_start_time_seconds[5m]) > 0
          unless on (job, instance) changes(pmu_exporter_pauses_total[5m]) > 0
          unless on (job, instance) count_over_time(pmu_unavailable[5m])
          < ignoring (pmu, core, what, reason) group_left () count_over_time(pmu_hardware_available[5m])
          unless on (job, instance) changes(pmu_exporter_reloads_total{result="success"}[5m]) > 0
          unless on (job, instance) max_over_time(pmu_paused[5m]) == 1
      - record: job:pmu_changed_hosts:count
        labels: {change: restart}
        expr: |
          count by (job) (pmu_hardware_available and on (job, instance) (
          changes(process_start_time_seconds[2m]) > 0 or process_start_time_seconds > time() - 60))
      - record: job:pmu_changed_hosts:count
        labels: {change: reload}
        expr: |
          count by (job) (pmu_hardware_available and on (job, instance) (
          increase(pmu_exporter_reloads_total[2m]) > 0))
      - record: job:pmu_changed_hosts:count
        labels: {change: pause}
        expr: |
          count by (job) (pmu_hardware_available and on (job, instance) (
          increase(pmu_exporter_pauses_total[2m]) > 0 or pmu_paused == 1))

      # Numerators and denominators stay apart, so that a ratio over several jobs is still right. A rate has
      # only a numerator.
      - record: job_core:pmu_metric_numerator:rate5m
        expr: |
          sum by (job, core, metric) (
          rate(pmu_metric_numerator_total{core!=""}[5m]) and on (job, instance) instance:pmu_steady:bool5m)
      - record: job_core:pmu_metric_denominator:rate5m
        expr: |
          sum by (job, core, metric) (
          rate(pmu_metric_denominator_total{core!=""}[5m]) and on (job, instance) instance:pmu_steady:bool5m)
      - record: job_core:pmu_metric_variance:rate5m
        expr: |
          sum by (job, core, metric) (
          rate(pmu_metric_variance_total{core!=""}[5m]) and on (job, instance) instance:pmu_steady:bool5m)

      # The CPUs, and their clock.
      - record: instance_core:pmu_cpus:avg5m
        expr: |
          sum without (pmu) (avg_over_time(pmu_cpus{core!=""}[5m]) and pmu_cpus) > 0
          and on (job, instance) instance:pmu_steady:bool5m

      # Cycles are in every group, so they should be counted all of the time.
      - record: instance_core:pmu_coverage:ratio_rate5m
        expr: |
          sum without (pmu, event) (
          rate(pmu_event_counted_seconds_total{core!="", event="cpu_cycles"}[5m]))
          / instance_core:pmu_cpus:avg5m

      # Time that was not counted is missing from the totals, which would make the CPUs look slower.
      - record: instance_core:pmu_events_per_cpu:rate5m
        expr: |
          sum without (pmu) (rate(pmu_events_total{core!="", event=~"cpu_cycles|inst_retired"}[5m]))
          / ignoring (event) group_left () (instance_core:pmu_cpus:avg5m
          and instance_core:pmu_coverage:ratio_rate5m > 0.98)
      - record: job_core:pmu_cycles:rate5m
        expr: |
          sum by (job, core) (
          instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"} * ignoring (event) instance_core:pmu_cpus:avg5m)
      - record: job_core:pmu_cpus:avg5m
        expr: |
          sum by (job, core) (
          instance_core:pmu_cpus:avg5m and ignoring (event) instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"})

      # By host and core type: only what a verdict takes.
      - record: instance_core:pmu_metric:ratio_rate5m
        expr: |
          sum without (pmu) (rate(pmu_metric_numerator_total{core!="",
          metric=~"ipc|topdown_retiring_ratio|kernel_cycles_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio|backend_memory_stall_ratio|branch_mpki|speculated_branch_mpki|l1i_mpki|l1d_mpki|l2_mpki|llc_read_mpki|itlb_mpki|dtlb_mpki"}[5m]))
          / (sum without (pmu) (rate(pmu_metric_denominator_total{core!="",
          metric=~"ipc|topdown_retiring_ratio|kernel_cycles_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio|backend_memory_stall_ratio|branch_mpki|speculated_branch_mpki|l1i_mpki|l1d_mpki|l2_mpki|llc_read_mpki|itlb_mpki|dtlb_mpki"}[5m])) > 0)
          and ignoring (metric) instance_core:pmu_cpus:avg5m

      # Half of the 95% interval of each of those.
      - record: instance_core:pmu_metric_margin:rate5m
        expr: |
          1.96 * sqrt(sum without (pmu) (increase(pmu_metric_variance_total{core!="",
          metric=~"ipc|topdown_retiring_ratio|kernel_cycles_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio|backend_memory_stall_ratio|branch_mpki|speculated_branch_mpki|l1i_mpki|l1d_mpki|l2_mpki|llc_read_mpki|itlb_mpki|dtlb_mpki"}[5m])))
          / (sum without (pmu) (increase(pmu_metric_denominator_total{core!="",
          metric=~"ipc|topdown_retiring_ratio|kernel_cycles_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio|backend_memory_stall_ratio|branch_mpki|speculated_branch_mpki|l1i_mpki|l1d_mpki|l2_mpki|llc_read_mpki|itlb_mpki|dtlb_mpki"}[5m])) > 0)
          and instance_core:pmu_metric:ratio_rate5m

      # A host is loaded from where pmuctl top stops calling it idle. Some idle CPUs go on counting cycles, so
      # it must retire instructions too. topk keeps the join whole while one host has two platforms.
      - record: instance_core:pmu_loaded_ipc:ratio_rate5m
        expr: |
          max without (metric) (instance_core:pmu_metric:ratio_rate5m{metric="ipc"}
          and on (job, instance, core) instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"}
          >= ignoring (event) (1e+07 + 2e+08 / instance_core:pmu_cpus:avg5m)
          and on (job, instance, core) instance_core:pmu_events_per_cpu:rate5m{event="inst_retired"}
          >= ignoring (event) (1e+07 + 2e+08 / instance_core:pmu_cpus:avg5m) / 15)
          * on (job, instance, core) group_left (platform) topk by (job, instance, core) (1, pmu_info{core!=""})

      # Peers are the loaded hosts with the same job, platform and core.
      - record: job_platform_core:pmu_loaded_hosts:count
        expr: |
          count by (job, platform, core) (instance_core:pmu_loaded_ipc:ratio_rate5m)
      - record: instance_core:pmu_ipc_to_peers:ratio
        expr: |
          instance_core:pmu_loaded_ipc:ratio_rate5m / on (job, platform, core) group_left () (
          quantile by (job, platform, core) (0.5, instance_core:pmu_loaded_ipc:ratio_rate5m)
          and job_platform_core:pmu_loaded_hosts:count >= 2)

      # The rows of Fleet's table of outliers, so that opening it does not read every host.
      - record: instance_core:pmu_outlier_metric:ratio_rate5m
        expr: |
          (label_replace(instance_core:pmu_ipc_to_peers:ratio, "metric", "ipc_to_peers", "", "")
          or instance_core:pmu_metric:ratio_rate5m{metric=~"ipc|frontend_stall_ratio|backend_stall_ratio|llc_read_mpki|branch_mpki"})
          and on (job, instance, core) topk by (job, core) (20, abs(ln(instance_core:pmu_ipc_to_peers:ratio)))

      # From here on, a host's verdict as pmuctl top finds it, with the limits of src/analysis/limits.def.
      - record: metric:pmu_limit:value
        labels: {metric: kernel_cycles_ratio}
        expr: |
          vector(0.5)
      - record: metric:pmu_limit:value
        labels: {metric: topdown_bad_speculation_ratio}
        expr: |
          vector(0.15)
      - record: metric:pmu_limit:value
        labels: {metric: topdown_frontend_bound_ratio}
        expr: |
          vector(0.25)
      - record: metric:pmu_limit:value
        labels: {metric: topdown_backend_bound_ratio}
        expr: |
          vector(0.4)
      - record: metric:pmu_limit:value
        labels: {metric: frontend_stall_ratio}
        expr: |
          vector(0.2)
      - record: metric:pmu_limit:value
        labels: {metric: backend_stall_ratio}
        expr: |
          vector(0.3)
      - record: metric:pmu_limit:value
        labels: {metric: backend_memory_stall_ratio}
        expr: |
          vector(0.2)
      - record: metric:pmu_limit:value
        labels: {metric: branch_mpki}
        expr: |
          vector(10)
      - record: metric:pmu_limit:value
        labels: {metric: speculated_branch_mpki}
        expr: |
          vector(10)
      - record: metric:pmu_limit:value
        labels: {metric: l1i_mpki}
        expr: |
          vector(20)
      - record: metric:pmu_limit:value
        labels: {metric: l1d_mpki}
        expr: |
          vector(20)
      - record: metric:pmu_limit:value
        labels: {metric: l2_mpki}
        expr: |
          vector(10)
      - record: metric:pmu_limit:value
        labels: {metric: llc_read_mpki}
        expr: |
          vector(5)
      - record: metric:pmu_limit:value
        labels: {metric: itlb_mpki}
        expr: |
          vector(0.5)
      - record: metric:pmu_limit:value
        labels: {metric: dtlb_mpki}
        expr: |
          vector(2)

      # A metric is high if all of its 95% interval is.
      - record: instance_core:pmu_high_metric:ratio_rate5m
        expr: |
          instance_core:pmu_metric:ratio_rate5m and instance_core:pmu_metric:ratio_rate5m
          - instance_core:pmu_metric_margin:rate5m >= on (metric) group_left () metric:pmu_limit:value
      - record: instance_core:pmu_largest_loss:ratio_rate5m
        expr: |
          topk without (metric) (1, (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}
          and on (job, instance, core) count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4
          or instance_core:pmu_metric:ratio_rate5m{metric=~"frontend_stall_ratio|backend_stall_ratio"}
          unless on (job, instance, core) count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4)
          and instance_core:pmu_high_metric:ratio_rate5m)
      - record: instance_core:pmu_bottleneck:info
        expr: |
          (label_replace(group without (metric) (
          instance_core:pmu_cpus:avg5m
          and on (job, instance, core) instance_core:pmu_metric:ratio_rate5m{metric="ipc"}
          unless on (job, instance, core) instance_core:pmu_loaded_ipc:ratio_rate5m
          ), "bottleneck", "idle", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric="kernel_cycles_ratio"}
          ), "bottleneck", "kernel", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_metric:ratio_rate5m{metric="topdown_retiring_ratio"} >= 0.5
          and on (job, instance, core) count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4
          ), "bottleneck", "none", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}
          and on (job, instance, core) count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4
          or instance_core:pmu_metric:ratio_rate5m{metric=~"frontend_stall_ratio|backend_stall_ratio"}
          unless on (job, instance, core) count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4)
          unless instance_core:pmu_largest_loss:ratio_rate5m
          and instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio"}
          + instance_core:pmu_metric_margin:rate5m >= on (metric) group_left () metric:pmu_limit:value
          unless -instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio"}
          + on (job, instance, core) group_left () instance_core:pmu_largest_loss:ratio_rate5m
          >= sqrt(instance_core:pmu_metric_margin:rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio"} ^ 2
          + on (job, instance, core) group_left () (instance_core:pmu_metric_margin:rate5m{metric=~"topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio|frontend_stall_ratio|backend_stall_ratio"}
          and instance_core:pmu_largest_loss:ratio_rate5m) ^ 2)
          ), "bottleneck", "unknown", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"topdown_retiring_ratio|topdown_bad_speculation_ratio|topdown_frontend_bound_ratio|topdown_backend_bound_ratio"}) == 4
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m
          ), "bottleneck", "none", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"frontend_stall_ratio|backend_stall_ratio"}) == 2
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m
          unless on (job, instance, core) instance_core:pmu_high_metric:ratio_rate5m{metric=~"branch_mpki|speculated_branch_mpki"}
          ), "bottleneck", "none", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          count without (metric) (instance_core:pmu_metric:ratio_rate5m{metric=~"frontend_stall_ratio|backend_stall_ratio"}) == 2
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m
          ), "bottleneck", "branches", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric=~"backend_memory_stall_ratio|llc_read_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_frontend_bound_ratio|frontend_stall_ratio|topdown_bad_speculation_ratio"}
          unless on (job, instance, core) instance_core:pmu_metric:ratio_rate5m{metric="backend_memory_stall_ratio"} < 0.1
          ), "bottleneck", "memory", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric="dtlb_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_frontend_bound_ratio|frontend_stall_ratio|topdown_bad_speculation_ratio"}
          ), "bottleneck", "data-tlb", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric=~"l2_mpki|l1d_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_frontend_bound_ratio|frontend_stall_ratio|topdown_bad_speculation_ratio"}
          ), "bottleneck", "data-cache", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric="itlb_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_backend_bound_ratio|backend_stall_ratio|topdown_bad_speculation_ratio"}
          ), "bottleneck", "instruction-tlb", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric="l1i_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_backend_bound_ratio|backend_stall_ratio|topdown_bad_speculation_ratio"}
          ), "bottleneck", "instruction-cache", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_high_metric:ratio_rate5m{metric=~"branch_mpki|speculated_branch_mpki"}
          unless on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_backend_bound_ratio|backend_stall_ratio"}
          ), "bottleneck", "branches", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_backend_bound_ratio|backend_stall_ratio"}
          and on (job, instance, core) instance_core:pmu_metric:ratio_rate5m{metric="l1d_mpki"} < 10
          and on (job, instance, core) instance_core:pmu_metric:ratio_rate5m{metric="l2_mpki"} < 1
          ), "bottleneck", "core", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_backend_bound_ratio|backend_stall_ratio"}
          ), "bottleneck", "backend", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_largest_loss:ratio_rate5m{metric=~"topdown_frontend_bound_ratio|frontend_stall_ratio"}
          ), "bottleneck", "frontend", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_largest_loss:ratio_rate5m{metric="topdown_bad_speculation_ratio"}
          ), "bottleneck", "branches", "", "")
          or ignoring (bottleneck)
          label_replace(group without (metric) (
          instance_core:pmu_cpus:avg5m
          ), "bottleneck", "unknown", "", ""))
          and on (job, instance, core) instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"}

      # It carries itself forward, also over a restart or a short pause.
      - record: instance_core:pmu_bottleneck_since:timestamp
        expr: |
          last_over_time(instance_core:pmu_bottleneck_since:timestamp[15m]) and instance_core:pmu_bottleneck:info
          or instance_core:pmu_bottleneck:info * time()
      - record: instance_core:pmu_lost_cycles:rate5m
        expr: |
          instance_core:pmu_bottleneck:info{bottleneck=~"kernel|branches|frontend|instruction-cache|instruction-tlb|backend|memory|data-cache|data-tlb|core"}
          * on (job, instance, core) group_left () (instance_core:pmu_high_metric:ratio_rate5m{metric="kernel_cycles_ratio"}
          or on (job, instance, core) instance_core:pmu_largest_loss:ratio_rate5m)
          * on (job, instance, core) group_left () instance_core:pmu_events_per_cpu:rate5m{event="cpu_cycles"}
          * on (job, instance, core) group_left () instance_core:pmu_cpus:avg5m
      - record: job_core:pmu_lost_cycles:rate5m
        expr: |
          sum by (job, core) (instance_core:pmu_lost_cycles:rate5m)

      # It carries itself forward while the target exists, so that an alert can outlast the daemon's own series.
      - record: instance:pmu_last_counted:timestamp
        expr: |
          max by (job, instance) (timestamp(pmu_hardware_available == 1))
          or max by (job, instance) (last_over_time(instance:pmu_last_counted:timestamp[2h]))
          and on (job, instance) up

      # With --uncore. Memory controllers and the mesh see the same traffic, so the mesh is only the fallback.
      - record: instance:pmu_memory_bytes:rate5m
        expr: |
          (sum by (job, instance) (rate(pmu_memory_read_bytes_total[5m]))
          + sum by (job, instance) (rate(pmu_memory_written_bytes_total[5m]))
          or sum by (job, instance) (rate(pmu_memory_transferred_bytes_total[5m])))
          and on (job, instance) instance:pmu_steady:bool5m
      - record: job:pmu_memory_bytes:rate5m
        expr: |
          sum by (job) (instance:pmu_memory_bytes:rate5m)
