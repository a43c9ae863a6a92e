# Made by scripts/dashboards/rules.py. The Fleet dashboard and the alerts read these.
# They need a scrape interval of at most 1 minute.
# Within a group, each rule may read what an earlier one has just written.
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

      # Peers are the loaded hosts with the same job, pool, platform and core.
      - record: job_platform_core:pmu_loaded_hosts:count
        expr: |
          count by (job, pool, platform, core) (instance_core:pmu_loaded_ipc:ratio_rate5m)
      - record: instance_core:pmu_ipc_to_peers:ratio
        expr: |
          instance_core:pmu_loaded_ipc:ratio_rate5m / on (job, pool, platform, core) group_left () (
          quantile by (job, pool, platform, core) (0.5, instance_core:pmu_loaded_ipc:ratio_rate5m)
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

  - name: pmu-exporter-workloads
    rules:

      # Only cgroups that use a real share of a CPU are victims or suspects.
      - record: cgroup:pmu_cycles:rate5m
        expr: |
          label_replace(label_join(sum without (pmu, event) (
          rate(pmu_cgroup_events_total{event="cpu_cycles"}[5m])) > 2.5e8,
          "cgroup_name", "/", "namespace", "pod", "container", "cgroup"),
          "cgroup_name", "$1$2$3$4", "cgroup_name",
          "([^/]+/[^/]+/[^/]+)/.*|([^/]+/)//(ended)|[^/]*/[^/]*/[^/]*/(.*)")
      - record: cgroup:pmu_cpi:ratio_rate5m
        expr: |
          cgroup:pmu_cycles:rate5m{cgroup!~"/|other|ended"} / ignoring (cgroup_name) group_left () (
          sum without (pmu, event) (
          rate(pmu_cgroup_events_total{event="inst_retired"}[5m])) > 0)
      - record: cgroup:pmu_unusual_cpi:ratio_rate5m
        expr: |
          (cgroup:pmu_cpi:ratio_rate5m{workload!=""}
          > on (job, pool, core, namespace, workload, container) group_left ()
          last_over_time(workload:pmu_highest_usual_cpi:ratio{workload!=""}[20m])
          or cgroup:pmu_cpi:ratio_rate5m{workload=""}
          > on (job, pool, core, cgroup) group_left ()
          last_over_time(workload:pmu_highest_usual_cpi:ratio{workload=""}[20m]))

      # CPI over the usual, while it is past the usual range. A cgroup is not slowed while it warms up, while
      # its work is further above the week's record than its CPI is above the usual, or if it or its whole
      # workload was as slow at this time yesterday.
      - record: cgroup:pmu_slowdown:ratio
        expr: |
          (cgroup:pmu_unusual_cpi:ratio_rate5m{workload!=""}
          / on (job, pool, core, namespace, workload, container) group_left ()
          last_over_time(workload:pmu_usual_cpi:ratio{workload!=""}[20m])
          or cgroup:pmu_unusual_cpi:ratio_rate5m{workload=""}
          / on (job, pool, core, cgroup) group_left ()
          last_over_time(workload:pmu_usual_cpi:ratio{workload=""}[20m]))
          and cgroup:pmu_cpi:ratio_rate5m offset 10m
          unless (cgroup:pmu_cycles:rate5m{workload!=""} / cgroup:pmu_unusual_cpi:ratio_rate5m{workload!=""}
          / on (job, pool, core, namespace, workload, container) group_left ()
          last_over_time(workload:pmu_instructions:max7d{workload!=""}[20m])
          or cgroup:pmu_cycles:rate5m{workload=""} / cgroup:pmu_unusual_cpi:ratio_rate5m{workload=""}
          / on (job, pool, core, cgroup) group_left ()
          last_over_time(workload:pmu_instructions:max7d{workload=""}[20m]))
          > (cgroup:pmu_unusual_cpi:ratio_rate5m{workload!=""}
          / on (job, pool, core, namespace, workload, container) group_left ()
          last_over_time(workload:pmu_usual_cpi:ratio{workload!=""}[20m])
          or cgroup:pmu_unusual_cpi:ratio_rate5m{workload=""}
          / on (job, pool, core, cgroup) group_left ()
          last_over_time(workload:pmu_usual_cpi:ratio{workload=""}[20m]))
          unless cgroup:pmu_unusual_cpi:ratio_rate5m < 1.1 * max_over_time(cgroup:pmu_cpi:ratio_rate5m[30m] offset 23h45m)
          unless (cgroup:pmu_unusual_cpi:ratio_rate5m{workload!=""}
          < on (job, pool, core, namespace, workload, container) group_left ()
          1.1 * max_over_time(workload:pmu_cpi:avg{workload!=""}[30m] offset 23h45m)
          or cgroup:pmu_unusual_cpi:ratio_rate5m{workload=""}
          < on (job, pool, core, cgroup) group_left ()
          1.1 * max_over_time(workload:pmu_cpi:avg{workload=""}[30m] offset 23h45m))
      - record: instance:pmu_cgroup_cycles:rate5m
        expr: |
          sum by (job, instance) (cgroup:pmu_cycles:rate5m)
      - record: cgroup:pmu_misses:rate5m
        expr: |
          sum without (pmu, core, event) (
          rate(pmu_cgroup_events_total{event=~"ll_cache_miss_rd|l3d_cache_refill|l2d_cache_refill"}[5m]))
          and ignoring (core, cgroup_name) cgroup:pmu_cycles:rate5m

      # The mean of a cgroup's share of its host's cycles, and of its last-level misses.
      - record: cgroup:pmu_host_share:ratio_rate5m
        expr: |
          label_replace(label_replace(
          (sum without (core) (cgroup:pmu_cycles:rate5m)
          / on (job, instance) group_left () instance:pmu_cgroup_cycles:rate5m
          + ignoring (cgroup_name) group_left () (cgroup:pmu_misses:rate5m
          / on (job, instance) group_left () (sum by (job, instance) (cgroup:pmu_misses:rate5m) > 0))) / 2
          or sum without (core) (cgroup:pmu_cycles:rate5m)
          / on (job, instance) group_left () instance:pmu_cgroup_cycles:rate5m,
          "neighbour", "$1", "cgroup", "(.*)"), "neighbour", "$1", "workload", "(.+)")
      - record: victim:pmu_excess_cpi:ratio
        expr: |
          topk by (job, instance) (3, max by (job, instance, victim) (
          label_replace(cgroup:pmu_slowdown:ratio, "victim", "$1", "cgroup_name", "(.*)"))) - 1

      # PromQL cannot pair many with many, so each of a host's victims takes a join.
      - record: victim_cgroup:pmu_share_times_excess:ratio
        expr: |
          (cgroup:pmu_host_share:ratio_rate5m * on (job, instance) group_left (victim) topk by (job, instance) (1, victim:pmu_excess_cpi:ratio)
          or cgroup:pmu_host_share:ratio_rate5m * on (job, instance) group_left (victim) topk by (job, instance) (1,
          topk by (job, instance) (2, victim:pmu_excess_cpi:ratio)
          unless topk by (job, instance) (1, victim:pmu_excess_cpi:ratio))
          or cgroup:pmu_host_share:ratio_rate5m * on (job, instance) group_left (victim) topk by (job, instance) (1,
          topk by (job, instance) (3, victim:pmu_excess_cpi:ratio)
          unless topk by (job, instance) (2, victim:pmu_excess_cpi:ratio)))
          unless on (job, instance, victim, cgroup_name)
          label_replace(victim:pmu_excess_cpi:ratio, "cgroup_name", "$1", "victim", "(.*)")

      # The covariance over an hour of a neighbour's share with the victim's excess CPI, over the mean excess:
      # how much larger its share is while the victim is slow. A workload's cgroups count as one, and the
      # largest is named. Once too little of the hour is left to compare with, the scores stay as they were.
      - record: victim_cgroup:pmu_suspect:score
        expr: |
          (topk by (job, instance, victim) (5,
          0 * topk by (job, instance, victim, namespace, neighbour, container) (1, (sum_over_time(victim_cgroup:pmu_share_times_excess:ratio[1h])
          / on (job, instance, victim) group_left () sum_over_time(victim:pmu_excess_cpi:ratio[1h])))
          + on (job, instance, victim, namespace, neighbour, container) group_left () (
          sum by (job, instance, victim, namespace, neighbour, container) (sum_over_time(victim_cgroup:pmu_share_times_excess:ratio[1h])
          / on (job, instance, victim) group_left () sum_over_time(victim:pmu_excess_cpi:ratio[1h]))
          - on (job, instance, namespace, neighbour, container) group_left () (sum by (job, instance, namespace, neighbour, container) (sum_over_time(cgroup:pmu_host_share:ratio_rate5m[1h])
          and on (job, instance) victim:pmu_excess_cpi:ratio)
          / on (job, instance) group_left () count_over_time(instance:pmu_cgroup_cycles:rate5m[1h]))) > 0.01)
          unless on (job, instance, victim) (count_over_time(victim:pmu_excess_cpi:ratio[1h])
          / on (job, instance) group_left () count_over_time(instance:pmu_cgroup_cycles:rate5m[1h]) > 0.75)
          or last_over_time(victim_cgroup:pmu_suspect:score[5m])
          and on (job, instance, victim) (count_over_time(victim:pmu_excess_cpi:ratio[1h])
          / on (job, instance) group_left () count_over_time(instance:pmu_cgroup_cycles:rate5m[1h]) > 0.75))
          and on (job, instance, victim) victim:pmu_excess_cpi:ratio

  - name: pmu-exporter-baselines
    interval: 5m
    rules:

      # The moments of each workload's CPI over its replicas. Slowed ones are left out, or a long slowdown would
      # widen the usual range until it fits.
      - record: workload:pmu_log_cpi:avg
        expr: |
          avg by (job, pool, core, namespace, workload, container) (
          ln(cgroup:pmu_cpi:ratio_rate5m{workload!=""} unless cgroup:pmu_slowdown:ratio))
          or avg by (job, pool, core, cgroup) (
          ln(cgroup:pmu_cpi:ratio_rate5m{workload=""} unless cgroup:pmu_slowdown:ratio))
      - record: workload:pmu_log_cpi_squared:avg
        expr: |
          avg by (job, pool, core, namespace, workload, container) (
          ln(cgroup:pmu_cpi:ratio_rate5m{workload!=""} unless cgroup:pmu_slowdown:ratio) ^ 2)
          or avg by (job, pool, core, cgroup) (
          ln(cgroup:pmu_cpi:ratio_rate5m{workload=""} unless cgroup:pmu_slowdown:ratio) ^ 2)
      - record: workload:pmu_cpi:avg
        expr: |
          avg by (job, pool, core, namespace, workload, container) (cgroup:pmu_cpi:ratio_rate5m{workload!=""})
          or avg by (job, pool, core, cgroup) (cgroup:pmu_cpi:ratio_rate5m{workload=""})
      - record: workload:pmu_instructions:max_rate5m
        expr: |
          max by (job, pool, core, namespace, workload, container) (
          cgroup:pmu_cycles:rate5m{workload!=""} / cgroup:pmu_cpi:ratio_rate5m{workload!=""})
          or max by (job, pool, core, cgroup) (
          cgroup:pmu_cycles:rate5m{workload=""} / cgroup:pmu_cpi:ratio_rate5m{workload=""})

      # It takes five hours of work. The last hour is left out, so that a slowdown is not its own baseline.
      - record: workload:pmu_usual_cpi:ratio
        expr: |
          exp(avg_over_time(workload:pmu_log_cpi:avg[7d] offset 1h))
          and count_over_time(workload:pmu_log_cpi:avg[7d:30m] offset 1h) >= 10

      # A workload that is noisy by nature has none.
      - record: workload:pmu_highest_usual_cpi:ratio
        expr: |
          workload:pmu_usual_cpi:ratio * clamp_min(exp(3 * (sqrt(clamp_min(
          avg_over_time(workload:pmu_log_cpi_squared:avg[7d] offset 1h)
          - ln(workload:pmu_usual_cpi:ratio) ^ 2, 0)) < 0.2)), 1.2)
      - record: workload:pmu_instructions:max7d
        expr: |
          max_over_time(workload:pmu_instructions:max_rate5m[7d] offset 1h)
