"""Prometheus's recording rules: those of hosts, and the file."""
from . import workload_rules
from .promql import WHOLE_COVERAGE, Rule, one_of, select
from .vocabulary import LIMITS, PROBLEMS, STALLS, THRESHOLDS, TOPDOWN

HEADER = """\
# Made by scripts/dashboards/rules.py. The Fleet dashboard and the alerts read these.
# They need a scrape interval of at most 1 minute.
# Within a group, each rule may read what an earlier one has just written.
groups:
"""

SAME_CORE = "on (job, instance, core)"
STEADY = "and on (job, instance) instance:pmu_steady:bool5m"
VALUE, MARGIN = "instance_core:pmu_metric:ratio_rate5m", "instance_core:pmu_metric_margin:rate5m"
HIGH = "instance_core:pmu_high_metric:ratio_rate5m"
LARGEST_LOSS = "instance_core:pmu_largest_loss:ratio_rate5m"
CPUS, PER_CPU = "instance_core:pmu_cpus:avg5m", "instance_core:pmu_events_per_cpu:rate5m"
CYCLES_PER_CPU = f'{PER_CPU}{{event="cpu_cycles"}}'
LOADED, TO_PEERS = "instance_core:pmu_loaded_ipc:ratio_rate5m", "instance_core:pmu_ipc_to_peers:ratio"
BOTTLENECK, SINCE = "instance_core:pmu_bottleneck:info", "instance_core:pmu_bottleneck_since:timestamp"
LOST_CYCLES = "instance_core:pmu_lost_cycles:rate5m"
OVER_LIMIT = ">= on (metric) group_left () metric:pmu_limit:value"

RETIRING, BAD_SPECULATION, FRONTEND_SLOTS, BACKEND_SLOTS = TOPDOWN
FRONTEND, BACKEND = zip((FRONTEND_SLOTS, BACKEND_SLOTS), STALLS)
MEMORY_STALLS = "backend_memory_stall_ratio"
OUTLIER_METRICS = ("ipc", *STALLS, "llc_read_mpki", "branch_mpki")
MOST_OUTLIERS = 20  # for each job and core


def of(series: str, *metrics: str) -> str:
    return select(series, one_of("metric", *metrics))


def steadiness() -> list[Rule]:
    return [
        Rule("job:pmu_hosts:count", "count by (job) (pmu_hardware_available)"),
        Rule("instance:pmu_steady:bool5m", """
            group by (job, instance) (pmu_hardware_available and pmu_hardware_available offset 5m
            and ignoring (events) rate(pmu_exporter_read_time_seconds[5m]) > 0.99)
            unless on (job, instance) changes(process_start_time_seconds[5m]) > 0
            unless on (job, instance) changes(pmu_exporter_pauses_total[5m]) > 0
            unless on (job, instance) count_over_time(pmu_unavailable[5m])
            < ignoring (pmu, core, what, reason) group_left () count_over_time(pmu_hardware_available[5m])
            unless on (job, instance) changes(pmu_exporter_reloads_total{result="success"}[5m]) > 0
            unless on (job, instance) max_over_time(pmu_paused[5m]) == 1""",
             "Only a host that counted the same things for the whole range, with the same labels, has a "
             "rate over it. After a gap in its scrapes, the rate of the daemon's clock is below 1."),
        *(Rule("job:pmu_changed_hosts:count",
               f"count by (job) (pmu_hardware_available and on (job, instance) (\n{change}))",
               labels=f"change: {name}") for name, change in changes("", "2m").items()),
    ]


def changes(scope: str, span: str) -> dict[str, str]:
    """What happened to a daemon in the last `span`. The dashboards mark these on their graphs."""
    def of_hosts(name: str) -> str:
        return select(name, scope) if scope else name

    start = of_hosts("process_start_time_seconds")
    return {"restart": f"changes({start}[{span}]) > 0 or {start} > time() - 60",
            "reload": f"increase({of_hosts('pmu_exporter_reloads_total')}[{span}]) > 0",
            "pause": f"increase({of_hosts('pmu_exporter_pauses_total')}[{span}]) > 0 "
                     f"or {of_hosts('pmu_paused')} == 1"}


def by_job() -> list[Rule]:
    why = ("Numerators and denominators stay apart, so that a ratio over several jobs is still right. A rate "
           "has only a numerator.")
    return [Rule(f"job_core:pmu_metric_{part}:rate5m",
                 f'sum by (job, core, metric) (\nrate(pmu_metric_{part}_total{{core!=""}}[5m]) {STEADY})',
                 why if part == "numerator" else "") for part in ("numerator", "denominator", "variance")]


def clock() -> list[Rule]:
    return [
        Rule(CPUS, f'sum without (pmu) (avg_over_time(pmu_cpus{{core!=""}}[5m]) and pmu_cpus) > 0\n{STEADY}',
             "The CPUs, and their clock."),
        Rule("instance_core:pmu_coverage:ratio_rate5m", f"""
            sum without (pmu, event) (
            rate(pmu_event_counted_seconds_total{{core!="", event="cpu_cycles"}}[5m]))
            / {CPUS}""", "Cycles are in every group, so they should be counted all of the time."),
        Rule(PER_CPU, f"""
            sum without (pmu) (rate(pmu_events_total{{core!="", event=~"cpu_cycles|inst_retired"}}[5m]))
            / ignoring (event) group_left () ({CPUS}
            and instance_core:pmu_coverage:ratio_rate5m > {WHOLE_COVERAGE})""",
             "Time that was not counted is missing from the totals, which would make the CPUs look slower."),
        Rule("job_core:pmu_cycles:rate5m",
             f"sum by (job, core) (\n{CYCLES_PER_CPU} * ignoring (event) {CPUS})"),
        Rule("job_core:pmu_cpus:avg5m",
             f"sum by (job, core) (\n{CPUS} and ignoring (event) {CYCLES_PER_CPU})"),
    ]


def by_host() -> list[Rule]:
    def summed(function: str, part: str) -> str:
        metrics = one_of("metric", "ipc", RETIRING, *LIMITS)
        return f'sum without (pmu) ({function}(pmu_metric_{part}_total{{core!="",\n{metrics}}}[5m]))'

    idle = f"({THRESHOLDS['idle_cycles_per_cpu']:g} + {THRESHOLDS['idle_cycles_per_host']:g} / {CPUS})"
    return [
        Rule(VALUE, f"{summed('rate', 'numerator')}\n/ ({summed('rate', 'denominator')} > 0)\n"
             f"and ignoring (metric) {CPUS}", "By host and core type: only what a verdict takes."),
        Rule(MARGIN, f"1.96 * sqrt({summed('increase', 'variance')})\n"
             f"/ ({summed('increase', 'denominator')} > 0)\nand {VALUE}",
             "Half of the 95% interval of each of those."),
        Rule(LOADED, f"""
            max without (metric) ({of(VALUE, "ipc")}
            and {SAME_CORE} {CYCLES_PER_CPU}
            >= ignoring (event) {idle}
            and {SAME_CORE} {PER_CPU}{{event="inst_retired"}}
            >= ignoring (event) {idle} / 15)
            * {SAME_CORE} group_left (platform) topk by (job, instance, core) (1, pmu_info{{core!=""}})""",
             "A host is loaded from where pmuctl top stops calling it idle. Some idle CPUs go on counting "
             "cycles, so it must retire instructions too. topk keeps the join whole while one host has two "
             "platforms."),
    ]


def peers() -> list[Rule]:
    return [
        Rule("job_platform_core:pmu_loaded_hosts:count", f"count by (job, pool, platform, core) ({LOADED})",
             "Peers are the loaded hosts with the same job, pool, platform and core."),
        Rule(TO_PEERS, f"""
            {LOADED} / on (job, pool, platform, core) group_left () (
            quantile by (job, pool, platform, core) (0.5, {LOADED})
            and job_platform_core:pmu_loaded_hosts:count >= 2)"""),
        Rule("instance_core:pmu_outlier_metric:ratio_rate5m", f"""
            (label_replace({TO_PEERS}, "metric", "ipc_to_peers", "", "")
            or {of(VALUE, *OUTLIER_METRICS)})
            and {SAME_CORE} topk by (job, core) ({MOST_OUTLIERS}, abs(ln({TO_PEERS})))""",
             "The rows of Fleet's table of outliers, so that opening it does not read every host."),
    ]


def has_all(metrics: list[str]) -> str:
    return f"count without (metric) ({of(VALUE, *metrics)}) == {len(metrics)}"


def losses() -> str:
    """The shares that are lost at each end of the pipeline: of slots, or without top-down of cycles."""
    return (f"({of(VALUE, *TOPDOWN[1:])}\nand {SAME_CORE} {has_all(TOPDOWN)}\n"
            f"or {of(VALUE, *STALLS)}\nunless {SAME_CORE} {has_all(TOPDOWN)})")


def verdicts() -> list[tuple[str, str]]:
    """The steps of src/analysis/bottleneck.c. The first that holds for a host gives its verdict."""
    also, unless = f"\nand {SAME_CORE} ", f"\nunless {SAME_CORE} "
    value, margin = (of(series, *TOPDOWN[1:], *STALLS) for series in (VALUE, MARGIN))
    doubt = (f"{losses()}\nunless {LARGEST_LOSS}\nand {value}\n+ {MARGIN} {OVER_LIMIT}\n"
             f"unless -{value}\n+ {SAME_CORE} group_left () {LARGEST_LOSS}\n"
             f">= sqrt({margin} ^ 2\n+ {SAME_CORE} group_left () ({margin}\nand {LARGEST_LOSS}) ^ 2)")
    mispredicts = of(HIGH, "branch_mpki", "speculated_branch_mpki")
    seldom_stalls = f"{has_all(STALLS)}{unless}{LARGEST_LOSS}"
    in_backend = unless + of(LARGEST_LOSS, *FRONTEND, BAD_SPECULATION)
    in_frontend = unless + of(LARGEST_LOSS, *BACKEND, BAD_SPECULATION)
    harmless = [f"{of(VALUE, name)} < {THRESHOLDS[f'harmless_{name}']}" for name in ("l1d_mpki", "l2_mpki")]
    return [
        ("idle", f"{CPUS}{also}{of(VALUE, 'ipc')}{unless}{LOADED}"),
        ("kernel", of(HIGH, "kernel_cycles_ratio")),
        ("none", f"{of(VALUE, RETIRING)} >= {THRESHOLDS['good_retiring_ratio']}{also}{has_all(TOPDOWN)}"),
        ("unknown", doubt),
        ("none", f"{has_all(TOPDOWN)}{unless}{LARGEST_LOSS}"),
        ("none", f"{seldom_stalls}{unless}{mispredicts}"),
        ("branches", seldom_stalls),
        ("memory", f"{of(HIGH, MEMORY_STALLS, 'llc_read_mpki')}{in_backend}"
                   f"{unless}{of(VALUE, MEMORY_STALLS)} < {THRESHOLDS['rare_memory_stall_ratio']}"),
        ("data-tlb", of(HIGH, "dtlb_mpki") + in_backend),
        ("data-cache", of(HIGH, "l2_mpki", "l1d_mpki") + in_backend),
        ("instruction-tlb", of(HIGH, "itlb_mpki") + in_frontend),
        ("instruction-cache", of(HIGH, "l1i_mpki") + in_frontend),
        ("branches", mispredicts + unless + of(LARGEST_LOSS, *BACKEND)),
        ("core", also.join([of(LARGEST_LOSS, *BACKEND), *harmless])),
        ("backend", of(LARGEST_LOSS, *BACKEND)),
        ("frontend", of(LARGEST_LOSS, *FRONTEND)),
        ("branches", of(LARGEST_LOSS, BAD_SPECULATION)),
        ("unknown", CPUS),
    ]


def bottlenecks() -> list[Rule]:
    steps = "\nor ignoring (bottleneck)\n".join(
        f'label_replace(group without (metric) (\n{holds}\n), "bottleneck", "{kind}", "", "")'
        for kind, holds in verdicts())
    why = "From here on, a host's verdict as pmuctl top finds it, with the limits of src/analysis/limits.def."
    return [
        *(Rule("metric:pmu_limit:value", f"vector({limit})", "" if place else why, f"metric: {name}")
          for place, (name, limit) in enumerate(LIMITS.items())),
        Rule(HIGH, f"{VALUE} and {VALUE}\n- {MARGIN} {OVER_LIMIT}",
             "A metric is high if all of its 95% interval is."),
        Rule(LARGEST_LOSS, f"topk without (metric) (1, {losses()}\nand {HIGH})"),
        Rule(BOTTLENECK, f"({steps})\nand {SAME_CORE} {CYCLES_PER_CPU}"),
        Rule(SINCE, f"last_over_time({SINCE}[15m]) and {BOTTLENECK}\nor {BOTTLENECK} * time()",
             "It carries itself forward, also over a restart or a short pause."),
        Rule(LOST_CYCLES, f"""
            {select(BOTTLENECK, one_of("bottleneck", *PROBLEMS))}
            * {SAME_CORE} group_left () ({of(HIGH, "kernel_cycles_ratio")}
            or {SAME_CORE} {LARGEST_LOSS})
            * {SAME_CORE} group_left () {CYCLES_PER_CPU}
            * {SAME_CORE} group_left () {CPUS}"""),
        Rule("job_core:pmu_lost_cycles:rate5m", f"sum by (job, core) ({LOST_CYCLES})"),
    ]


def others() -> list[Rule]:
    def traffic(way: str) -> str:
        return f"sum by (job, instance) (rate(pmu_memory_{way}_bytes_total[5m]))"

    return [
        Rule("instance:pmu_last_counted:timestamp", """
            max by (job, instance) (timestamp(pmu_hardware_available == 1))
            or max by (job, instance) (last_over_time(instance:pmu_last_counted:timestamp[2h]))
            and on (job, instance) up""",
             "It carries itself forward while the target exists, so that an alert can outlast the daemon's "
             "own series."),
        Rule("instance:pmu_memory_bytes:rate5m",
             f"({traffic('read')}\n+ {traffic('written')}\nor {traffic('transferred')})\n{STEADY}",
             "With --uncore. Memory controllers and the mesh see the same traffic, so the mesh is only the "
             "fallback."),
        Rule("job:pmu_memory_bytes:rate5m", "sum by (job) (instance:pmu_memory_bytes:rate5m)"),
    ]


def group(name: str, *parts: list[Rule], interval: str = "") -> str:
    return (f"  - name: pmu-exporter-{name}\n" + (f"    interval: {interval}\n" if interval else "")
            + "    rules:\n" + "".join(str(rule) for part in parts for rule in part))


def build() -> str:
    return HEADER + "\n".join([
        group("recording", steadiness(), by_job(), clock(), by_host(), peers(), bottlenecks(), others()),
        group("workloads", workload_rules.slowdowns(), workload_rules.suspects()),
        group("baselines", workload_rules.baselines(), interval="5m")])
