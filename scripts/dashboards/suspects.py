"""Suspects: one slowed cgroup, beside the neighbours whose work follows its CPI."""
from .grafana import Json, Row, choice, dashboard, host_link
from .panels import HERTZ, SHARE, Help, Looks, Query, graph, table
from .promql import CYCLES, MISSES, by_cgroup, select
from .rules import changes
from .workload_rules import BASELINES, CPI, EXCESS, LIMIT, MOST_SUSPECTS, SLOWDOWN, SUSPECT, USAGE, USUAL

HOST = 'job="$job", instance="$instance"'
VICTIM = f'{HOST}, cgroup_name="$victim"'
KEY = "job, instance, cgroup_name"
MOST_ROWS = 20
TO_SUSPECTS = Looks("cgroup_name", {"links": [host_link("pmu-suspects", victim="cgroup_name")]})
NOT_BUSY = "It uses under a tenth of a CPU, or the recording rules are not loaded."


def slowdown(scope: str) -> Query:
    return Query("Slowdown", f"max by ({KEY}) ({select(SLOWDOWN, scope)}) - 1", SHARE, [(None, "red")])


def slowed(scope: str) -> Json:
    """The table that Fleet and Workloads show."""
    column = slowdown(scope)
    column.expression = f"topk({MOST_ROWS}, {column.expression})"
    return table("Slowed workloads",
                 Help("Cgroups whose cycles per instruction are above their workload's usual range.",
                      "any that stays here; after 15 minutes PmuWorkloadSlowed fires.",
                      "click the cgroup for its suspects, or the host for its bottleneck.",
                      "None is slowed. It takes cgroups, the recording rules, and six hours of data."),
                 ["cgroup_name", "instance", "job"], column, looks=[TO_SUSPECTS], height=5)


def baseline(series: str) -> str:
    known = "last_over_time(" + select(series, 'job="$job"') + "[20m])"
    return "max by (core) (" + " or ".join(f"{known} and on ({key}) {select(CPI, VICTIM, kind)}"
                                           for kind, key in BASELINES.items()) + ")"


def victim() -> Json:
    return graph("Cycles per instruction of $victim",
                 Help("The cgroup's CPI over 5 minutes, with its workload's usual CPI and the top of its "
                      "usual range.", "above that range.",
                      "look below for a neighbour that rose at the same time.", NOT_BUSY), "none",
                 Query("On {{core}}", f"max by (core) ({select(CPI, VICTIM)})"),
                 Query("Usual on {{core}}", baseline(USUAL), dashed=True),
                 Query("Slowed from, on {{core}}", baseline(LIMIT), dashed=True))


def scores(span: str) -> str:
    """The mean over the time in which the victim was slowed."""
    own, slow = (select(series, HOST, 'victim="$victim"') + span for series in (SUSPECT, EXCESS))
    return (f"topk({MOST_SUSPECTS}, sum by ({KEY}) (sum_over_time({own})) "
            f"/ on () group_left () sum(count_over_time({slow})))")


def ranking() -> Json:
    return table("Suspects",
                 Help("How much larger each neighbour's share of the host's cycles and misses is while the "
                      "victim is slow than otherwise.",
                      "one far above the rest. It is a hint, and no proof.",
                      "limit or move the first, and see whether the victim recovers.",
                      "It was not slowed in this range, or no neighbour stands out."),
                 ["cgroup_name", "instance", "job"], Query("Score", scores("[$__range]"), SHARE),
                 looks=[TO_SUSPECTS], height=8)


def neighbours() -> list[Json]:
    def lines(event: str) -> Query:
        rates = by_cgroup(f"rate({select('pmu_cgroup_events_total', HOST, event)}[$__rate_interval])")
        itself = f"max by ({KEY}) ({select(USAGE, VICTIM)})"
        return Query("{{cgroup_name}}", f"{rates} and ({scores('[$__range] @ end()')} or {itself})")

    bad, remedy = "a neighbour that rises when the CPI above does.", "limit its CPUs, or move it."
    return [graph("CPU use", Help("Cycles a second of the victim and its suspects.", bad, remedy, NOT_BUSY),
                  HERTZ, lines(CYCLES)),
            graph("Last-level misses", Help("Misses a second of the victim and its suspects.", bad, remedy,
                                            f"{NOT_BUSY} Or this PMU counts no such misses."),
                  "cps", lines(MISSES))]


def build() -> Json:
    return dashboard(
        "pmu-suspects", "One slowed service or pod, and the neighbours that may be the cause.",
        [choice("job", "Job", "pmu_cgroup_info", "job", many=False),
         choice("instance", "Host", 'pmu_cgroup_info{job="$job"}', "instance", many=False),
         choice("victim", "Victim", select(CPI, HOST), "cgroup_name", many=False)],
        [Row("Victim", [[victim()]]), Row("Neighbours", [[ranking()], neighbours()])],
        span="3h", marks=changes(HOST, "$__rate_interval"))
