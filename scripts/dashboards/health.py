"""Exporter health. It needs no recording rules, so that it works when they do not."""
from dataclasses import replace

from . import vocabulary
from .grafana import Json, Row, choice, dashboard
from .panels import SHARE, Help, Query, Steps, Unit, graph, stat, table
from .promql import CYCLES, JOBS, divide, one_of, rate, select, total
from .rules import changes

HOST = "job, instance"
OF_CORES = f'{JOBS}, core!=""'
MOST_ROWS = 100
DOCTOR = "run pmuctl doctor on the host, which gives the cause and its fix."
NO_HOSTS = "No exporter answers."
ANY_IS_BAD: Steps = ((None, "green"), (1, "orange"))

AVAILABLE = select("pmu_hardware_available", JOBS)
RELOADED = select("pmu_exporter_last_reload_successful", JOBS)
UP = f"({select('up', JOBS)} and on (job) last_over_time({AVAILABLE}[$__range]))"
# A host that has just joined has no rate over the whole interval.
LASTING_CPUS = f"{select('pmu_cpus', OF_CORES)} and {select('pmu_cpus', OF_CORES)} offset $__rate_interval"
COVERAGE = divide(rate("pmu_event_counted_seconds_total", OF_CORES, CYCLES, by=f"{HOST}, core"),
                  total(LASTING_CPUS, f"{HOST}, core"))

NO_PMU = Help("Hosts that count no hardware event. They serve only the kernel's software events.",
              "any that should have a PMU. Some guests are given none.", DOCTOR, "None")
BAD_RELOAD = Help("Hosts that keep an old config, since the new one did not load.",
                  "any: the daemon would not start again.",
                  "read its log, and check the file with pmuctl config verify.", "None")
LOW_COVERAGE = ("The share of CPU time in which cycles were really counted, and not estimated or missed.",
                "under 75%: perf, a guest or another agent holds counters.",
                "run pmuctl doctor on the host, or raise --spare-counters.",
                "No host counts hardware events.")


def unavailable(reason: str) -> str:
    return select("pmu_unavailable", JOBS, one_of("reason", reason))


def with_reason(reason: str) -> str:
    """1 or 0 for each host."""
    return f"group by ({HOST}) ({unavailable(reason)}) or on ({HOST}) 0 * {AVAILABLE}"


def missing() -> list[list[Json]]:
    everything = select("pmu_unavailable", JOBS)
    hosts = vocabulary.with_fix(f"group by ({HOST}, reason) ({everything})")
    mendable = select("pmu_unavailable", JOBS, 'reason!~"no_event|no_pmu"')
    help = Help("What was asked for and is not served, by its reason.", "any reason but no_event and no_pmu.",
                "the fix beside the reason. Host lists each thing that one host lacks.", "None")
    return [
        [table("Hosts by reason", help, ["reason", "fix"],
               Query("Hosts", f"count by (reason, fix) ({hosts})", "none"), looks=[vocabulary.fix_column()],
               height=7)],
        [table("Things that are not served", help, ["what", "reason"],
               Query("Hosts", f"topk({MOST_ROWS}, count by (what, reason) (group by ({HOST}, what, reason) "
                              f"({everything})))", "none")),
         table("Hosts to mend", help, ["instance", "job", "reason"],
               Query("Missing", f"topk({MOST_ROWS}, count by ({HOST}, reason) ({mendable}))", "none"))],
    ]


def counts() -> list[Json]:
    def count(title: str, help: Help, vector: str) -> Json:
        return stat(title, replace(help, when_empty=NO_HOSTS), "none", Query(title, total(vector)),
                    steps=ANY_IS_BAD)

    return [
        count("Down", Help("Targets that do not answer, in jobs that have an exporter.", "any.",
                           "read the error on Prometheus's Targets page.", NO_HOSTS), f"1 - {UP}"),
        count("Without a PMU", NO_PMU, with_reason("no_pmu")),
        count("PMU taken", Help("Hosts that lack metrics, since another program has pinned their counters.",
                                "any.", DOCTOR, NO_HOSTS), with_reason("counters_taken")),
        count("Config faults",
              Help("Hosts whose config has a metric that cannot be served, or leaves one out.",
                   "any that you did not intend.", "see the table below.", NO_HOSTS),
              with_reason("config")),
        count("Paused", Help("Hosts that have lent their PMU to pmuctl exclusive.", "one that stays paused.",
                             "end the command that holds it.", NO_HOSTS), select("pmu_paused", JOBS)),
        count("Failed reloads", BAD_RELOAD, f"1 - {RELOADED}"),
    ]


def spread(title: str, help: Help, unit: Unit, vector: str, worst: str = "max") -> Json:
    return graph(title, help, unit, Query("Worst host", f"{worst}({vector})"),
                 Query("Median host", f"quantile(0.5, {vector})"))


def coverage() -> list[list[Json]]:
    chosen = f"bottomk({MOST_ROWS}, {COVERAGE})"

    def beside(name: str) -> str:
        return f"max by ({HOST}, core) ({select(name, OF_CORES)}) and {chosen}"

    lacking = (f"count by ({HOST}, platform, virtualized) ({select('pmu_info', JOBS)}) * 0 "
               f"and on ({HOST}) {unavailable('no_pmu')}")
    split = select("pmu_metric_info", OF_CORES, 'grouping="split"')
    return [
        [spread("Coverage", Help(*LOW_COVERAGE), SHARE, COVERAGE, "min"),
         table("Hosts with the least coverage", Help(*LOW_COVERAGE), ["instance", "job", "core"],
               Query("Coverage", chosen, SHARE, ((None, "red"), (0.75, "text"))),
               Query("Counters", beside("pmu_counters"), "none"),
               Query("Groups", beside("pmu_groups"), "none"), ascending=True)],
        [table("Hosts without a PMU", NO_PMU, ["instance", "job", "platform", "virtualized"],
               Query("Counters", f"topk({MOST_ROWS}, {lacking})", "none")),
         table("Hosts with split metrics",
               Help("Metrics whose events do not fit the counters, and so come from different moments.",
                    "any, if the work is bursty: those ratios are then rough.",
                    "a larger instance, which gets more counters, or --spare-counters=0.", "None"),
               ["instance", "job", "core"],
               Query("Split metrics", f"topk({MOST_ROWS}, count by ({HOST}, core) ({split}))", "none"))],
    ]


def drift() -> list[list[Json]]:
    # The config holds the core's table, so only hosts with the same cores should agree.
    kind = "job, platform, core"
    hosts = (f"group by ({HOST}, platform, core) ({select('pmu_info', JOBS)}) * on ({HOST}) "
             f"group_left (sha256) topk by ({HOST}) (1, {select('pmu_config_info', JOBS)})")
    agreement = f"count by ({kind}, sha256) ({hosts}) / on ({kind}) group_left () count by ({kind}) ({hosts})"
    builds = select("pmu_exporter_build_info", JOBS)
    failures = select("pmu_exporter_reloads_total", JOBS, 'result="failure"')
    failed = f"max by ({HOST}) ({failures} and on ({HOST}) {RELOADED} == 0)"
    odd = (f"label_replace(({hosts}) * on ({kind}, sha256) group_left () ({agreement} <= 0.5), "
           '"sha256", "$1", "sha256", "(.{12}).*")')
    return [
        [table("Config drift",
               Help("Hosts whose config is not that of most hosts with the same job, platform and core.",
                    "any, outside a rollout: their metrics may be defined differently.",
                    "compare the host's /config with that of a peer.", "None"),
               ["instance", "job", "sha256"],
               Query("Peers that agree", f"bottomk({MOST_ROWS}, min by ({HOST}, sha256) ({odd}))", SHARE),
               ascending=True)],
        [table("Hosts whose reload failed", BAD_RELOAD, ["instance", "job"],
               Query("Failures", f"topk({MOST_ROWS}, {failed})", "none")),
         table("Versions", Help("Hosts by the exporter's version.", "several, outside a rollout.",
                                "upgrade the hosts that lag.", NO_HOSTS), ["version", "job"],
               Query("Hosts", f"count by (job, version) ({builds})", "none"))],
    ]


def cost() -> list[list[Json]]:
    def own(vector: str) -> str:
        """Other programs serve these series too."""
        return f"{vector} and on ({HOST}) {AVAILABLE}"

    switch = divide(*(rate(f"pmu_exporter_{name}_total", JOBS, by=HOST)
                      for name in ("switch_seconds", "switches")))
    return [
        [spread("CPU", Help("The daemon's CPU time, as a share of one core.",
                            "over 1%, or over that plus the budget of --spe.",
                            "a longer --slice or scrape interval, or fewer --cgroups.", NO_HOSTS), SHARE,
                own(rate("process_cpu_seconds_total", JOBS, by=HOST))),
         spread("Memory", Help("The daemon's resident memory, shared libraries included.",
                               "growth that does not level off.",
                               "a lower --cgroups.max, or --per-cpu=basic.", NO_HOSTS), "bytes",
                own(select("process_resident_memory_bytes", JOBS))),
         spread("Scrape time", Help("How long Prometheus waits for a scrape.", "over 1 second.",
                                    "fewer series: --per-cpu=basic, or --cgroups.detail=basic.", NO_HOSTS),
                "s",
                own(select("scrape_duration_seconds", JOBS)))],
        [spread("Time of a switch", Help("How long it takes to change the group on one CPU.",
                                         "over 1 ms, as where each access traps to a hypervisor.",
                                         "a longer --slice, if slices have not grown by themselves.",
                                         "No host switches groups."),
                "s", switch),
         graph("Errors and new plans",
               Help("Failed kernel calls, and plans made because the number of free counters changed.",
                    "any that go on.", "read the daemon's log, and " + DOCTOR, NO_HOSTS), "cps",
               Query("Failed {{call}}", rate("pmu_exporter_errors_total", JOBS, by="call")),
               Query("New plans", rate("pmu_exporter_replans_total", JOBS)))],
    ]


def build() -> Json:
    marks = {change: f"count by (job) (({found}) and on ({HOST}) {AVAILABLE})"
             for change, found in changes(JOBS, "$__rate_interval").items()}
    return dashboard("pmu-health", "Whether the numbers can be trusted, and what they cost.",
                     [choice("job", "Job", "pmu_info", "job")],
                     [Row("Hosts", [counts()]), Row("What is missing", missing()),
                      Row("Coverage", coverage()), Row("Configs", drift()), Row("The daemon's cost", cost())],
                     marks=marks)
