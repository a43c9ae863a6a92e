"""Workloads: the cgroups that suffer, and those that cause it."""
from dataclasses import replace

from . import vocabulary
from .grafana import Json, Row, choice, dashboard, pod_choices, textbox
from .panels import HERTZ, IPC, MPKI, SHARE, Help, Query, Unit, graph, table
from .promql import CYCLES, HOSTS, INSTRUCTIONS, JOBS, MISSES, PODS, by_cgroup, divide, rate, select
from .rules import changes
from .suspects import TO_SUSPECTS, slowed

SCOPE = f'{HOSTS}, {PODS}, cgroup=~".*($cgroup).*"'
STALLS = 'event="stall_backend"'
MOST_ROWS, MOST_LINES = 20, 10
NEEDS_CGROUPS = "No cgroup matches. It takes --cgroups or --kubernetes, and a PMU with this event."

VICTIMS = Help("The cgroups that lose the most cycles a second to backend stalls.",
               f"{vocabulary.limits('backend_stall_ratio')} A cgroup that stalls more than it did, with no "
               "more misses of its own, is slowed by a neighbour.",
               "click the cgroup for its suspects.", NEEDS_CGROUPS)
CAUSES = Help("The cgroups with the most last-level cache misses a second. Each miss fetches a line from "
              "DRAM, and may evict a neighbour's. A core that does not count the last level gives L3 or L2.",
              "one cgroup has most of a host's misses while others stall.",
              "limit its CPUs, give it a host of its own, or shrink its working set.", NEEDS_CGROUPS)


def events(event: str, span: str = "[$__rate_interval]") -> str:
    return by_cgroup(f"rate({select('pmu_cgroup_events_total', SCOPE, event)}{span})")


def ranking(title: str, help: Help, first: Query, *others: Query) -> Json:
    chosen = f"topk({MOST_ROWS}, {first.expression} > 0)"
    beside = (Query(one.name, f"({one.expression}) and {chosen}", one.unit, one.steps) for one in others)
    return table(title, help, ["cgroup_name", "instance", "job"], Query(first.name, chosen, first.unit),
                 *beside, links=["pmu-host", "pmu-workloads", "pmu-memory-latency"], looks=[TO_SUSPECTS])


def history(title: str, help: Help, unit: Unit, vector: str, ranked_by: str) -> Json:
    """The lines are chosen once, for the whole range; topk at each step would change them as it goes."""
    chosen = f"topk({MOST_LINES}, {events(ranked_by, '[$__range] @ end()')} > 0)"
    return graph(title, help, unit, Query("{{cgroup_name}} on {{instance}}", f"({vector}) and {chosen}"),
                 link="pmu-host")


def context() -> list[Json]:
    bandwidth = select("instance:pmu_memory_bytes:rate5m", HOSTS)
    unattributed = divide(rate("pmu_exporter_cgroup_unattributed_seconds_total", HOSTS, by="reason"),
                          f"sum({select('pmu_cgroup_cpus', HOSTS)})", "on () group_left ()")
    return [
        graph("Memory bandwidth of the busiest hosts",
              Help(*vocabulary.BANDWIDTH[:2], "move or limit the host's causes.",
                   "It needs pmu-exporter --uncore, and the recording rules."), "Bps",
              Query("{{instance}}",
                    f"{bandwidth} and topk({MOST_LINES}, avg_over_time({bandwidth}[$__range] @ end()))"),
              link="pmu-host"),
        graph("CPU time charged to no cgroup",
              Help("Time whose cgroup the daemon could not tell. It is missing from the panels above.",
                   "over 1%.", "see docs/cgroups.md for each reason.", NEEDS_CGROUPS), SHARE,
              Query("{{reason}}", unattributed)),
    ]


def build() -> Json:
    cycles, instructions, stalls, misses = (events(event) for event in (CYCLES, INSTRUCTIONS, STALLS, MISSES))
    ipc = Query("IPC", divide(instructions, cycles), IPC)
    mpki = Query("Last-level MPKI", f"1000 * {divide(misses, instructions)}", MPKI,
                 vocabulary.steps("llc_read_mpki"))
    stalled = Query("Backend stalls", divide(stalls, cycles), SHARE, vocabulary.steps("backend_stall_ratio"))
    return dashboard(
        "pmu-workloads", "Which services and pods lose cycles, and which ones cause it.",
        [choice("job", "Job", "pmu_info", "job"),
         choice("instance", "Host", select("pmu_info", JOBS), "instance"),
         *pod_choices("pmu_cgroup_info", HOSTS),
         textbox("cgroup", "Path contains", "A regular expression for a part of the cgroup's path.", "")],
        [Row("Victims", [
            [slowed(SCOPE)],
            [ranking("Cycles lost to stalls", VICTIMS, Query("Cycles lost", stalls, HERTZ), stalled, ipc,
                     mpki)],
            [history("Cycles lost over time", VICTIMS, HERTZ, stalls, STALLS),
             history("IPC of the same cgroups", replace(vocabulary.IPC_HELP, when_empty=NEEDS_CGROUPS),
                     IPC, ipc.expression, STALLS)]]),
         Row("Causes", [
             [ranking("Last-level misses", CAUSES, Query("Misses", misses, "cps"), mpki, ipc,
                      Query("Cycles", cycles, HERTZ))],
             [history("Last-level misses over time", CAUSES, "cps", misses, MISSES)]]),
         Row("Hosts", [context()])], marks=changes(HOSTS, "$__rate_interval"))
