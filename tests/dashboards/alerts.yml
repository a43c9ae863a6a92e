# promtool test rules. A host has 4 CPUs; at full load it runs 6e11 cycles a minute, which is 2.5 GHz.
rule_files:
  - ../../dashboards/prometheus/recording-rules.yml
  - ../../dashboards/prometheus/alerts.yml
group_eval_order: [pmu-exporter-recording, pmu-exporter-alerts]

tests:
  - name: counting stops when the PMU is taken, the counts freeze or the daemon dies
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="taken"}', values: 1x60}
      - {series: 'pmu_hardware_available{job="j", instance="taken"}', values: 1x20 0x40}
      - series: pmu_event_counted_seconds_total{job="j", instance="taken", core="c", event="cpu_cycles"}
        values: 0+240x20 stale
      - {series: 'up{job="j", instance="frozen"}', values: 1x60}
      - {series: 'pmu_hardware_available{job="j", instance="frozen"}', values: 1x60}
      - {series: 'pmu_cpus{job="j", instance="frozen", core="c"}', values: 4x60}
      - series: pmu_event_counted_seconds_total{job="j", instance="frozen", core="c", event="cpu_cycles"}
        values: 0+240x20 4800x40
      - series: pmu_event_counted_seconds_total{job="j", instance="frozen", pmu="dsu", event="cpu_cycles"}
        values: 0+60x60
      - {series: 'up{job="j", instance="dead"}', values: 1x20 0x40}
      - {series: 'pmu_hardware_available{job="j", instance="dead"}', values: 1x20 stale}
      - series: pmu_event_counted_seconds_total{job="j", instance="dead", core="c", event="cpu_cycles"}
        values: 0+240x20 stale
    alert_rule_test:
      - {eval_time: 30m, alertname: PmuCountingStopped}
      - {eval_time: 50m, alertname: PmuCoverageLow}
      - eval_time: 40m
        alertname: PmuCountingStopped
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: taken}
            exp_annotations:
              summary: taken no longer counts hardware events
              description: &stopped >-
                The daemon is down, or something else has taken the PMU. Run pmuctl doctor on the host.
          - exp_labels: {severity: warning, job: j, instance: frozen}
            exp_annotations: {summary: frozen no longer counts hardware events, description: *stopped}
          - exp_labels: {severity: warning, job: j, instance: dead}
            exp_annotations: {summary: dead no longer counts hardware events, description: *stopped}

  - name: no alert without a PMU, while paused, after retirement, over a restart, or for another program
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="no-pmu"}', values: 1x60}
      - {series: 'pmu_hardware_available{job="j", instance="no-pmu"}', values: 0x60}
      - {series: 'up{job="j", instance="paused"}', values: 1x60}
      - {series: 'pmu_hardware_available{job="j", instance="paused"}', values: 1x60}
      - {series: 'pmu_paused{job="j", instance="paused"}', values: 0x10 1x50}
      - series: pmu_event_counted_seconds_total{job="j", instance="paused", core="c", event="cpu_cycles"}
        values: 0+240x10 stale
      - {series: 'up{job="j", instance="retired"}', values: 1x10 stale}
      - {series: 'pmu_hardware_available{job="j", instance="retired"}', values: 1x10 stale}
      - series: pmu_event_counted_seconds_total{job="j", instance="retired", core="c", event="cpu_cycles"}
        values: 0+240x10 stale
      - {series: 'up{job="j", instance="restarted"}', values: 1x20 0x4 1x35}
      - {series: 'pmu_hardware_available{job="j", instance="restarted"}', values: 1x20 stale _x4 1x35}
      - {series: 'pmu_cpus{job="j", instance="restarted", core="c"}', values: 4x20 stale _x4 4x35}
      - series: pmu_event_counted_seconds_total{job="j", instance="restarted", core="c", event="cpu_cycles"}
        values: 0+240x20 stale _x4 0+240x35
      - {series: 'up{job="node", instance="paused"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 1h, expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])'}

  - name: coverage is low only when counters are held, not when CPUs go offline or the PMU is lent
    interval: 1m
    input_series:
      - {series: 'pmu_hardware_available{job="j", instance="shared"}', values: 1x40}
      - {series: 'pmu_exporter_read_time_seconds{job="j", instance="shared"}', values: 0+60x40}
      - {series: 'pmu_hardware_available{job="j", instance="offline"}', values: 1x40}
      - {series: 'pmu_exporter_read_time_seconds{job="j", instance="offline"}', values: 0+60x40}
      - {series: 'pmu_hardware_available{job="j", instance="lent"}', values: 1x40}
      - {series: 'pmu_exporter_read_time_seconds{job="j", instance="lent"}', values: 0+60x40}
      - {series: 'pmu_cpus{job="j", instance="shared", core="c"}', values: 4x40}
      - series: pmu_event_counted_seconds_total{job="j", instance="shared", core="c", event="cpu_cycles"}
        values: 0+120x40
      - {series: 'pmu_cpus{job="j", instance="offline", core="c"}', values: 4x10 1x30}
      - series: pmu_event_counted_seconds_total{job="j", instance="offline", core="c", event="cpu_cycles"}
        values: 0+240x10 2460+60x30
      - series: pmu_event_counted_seconds_total{job="j", instance="offline", core="c", event="dtlb_walk"}
        values: 0+10x40
      - {series: 'pmu_cpus{job="j", instance="lent", core="c"}', values: 4x40}
      - series: pmu_paused{job="j", instance="lent"}
        values: 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1 0x2 1
      - series: pmu_event_counted_seconds_total{job="j", instance="lent", core="c", event="cpu_cycles"}
        values: 0+120x40
    alert_rule_test:
      - {eval_time: 14m, alertname: PmuCoverageLow}
      - eval_time: 35m
        alertname: PmuCoverageLow
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: shared, core: c}
            exp_annotations:
              summary: shared counts 50% of the time on c
              description: >-
                Another user of the PMU, such as perf or a guest, holds counters, so numbers are rougher and may
                miss whole CPUs. Run pmuctl doctor on the host, or raise --spare-counters.

  - name: a failed reload alerts unless it is soon mended
    interval: 1m
    input_series:
      - {series: 'pmu_exporter_last_reload_successful{job="j", instance="broken"}', values: 1 0x20}
      - {series: 'pmu_exporter_last_reload_successful{job="j", instance="mended"}', values: 1 0x3 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PmuReloadFailed}
      - eval_time: 6m
        alertname: PmuReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: broken}
            exp_annotations:
              summary: broken could not reload its config
              description: >-
                The daemon goes on with the old config, and would not start again. Its log names the fault.
