"""Fleet. Its graphs read only series by job, and series by host are read only for the last moment."""
import dataclasses
from collections.abc import Sequence

from . import rules, suspects, vocabulary
from .grafana import Json, Row, choice, dashboard, host_link
from .panels import HERTZ, IPC, MPKI, SHARE, Help, Looks, Query, graph, in_words, stat, table
from .promql import CORES, JOBS, change, divide, one_of, select, total

SCOPE = f"{JOBS}, {CORES}"
LAST_WEEK = " offset 1w"
HOST = "job, instance, core"
MOST_ROWS = rules.MOST_OUTLIERS
LOSSES = one_of("metric", "kernel_cycles_ratio", *vocabulary.TOPDOWN[1:], *vocabulary.STALLS)
NO_RULES = "No host has counted for 5 minutes, or the recording rules are not loaded."


def ratio(names: Sequence[str], by: str, offset: str = "") -> str:
    return divide(*(total(select(f"job_core:pmu_metric_{part}:rate5m", SCOPE, one_of("metric", *names))
                          + offset, by) for part in ("numerator", "denominator")))


def hertz(offset: str = "") -> str:
    return divide(*(total(select(name, SCOPE) + offset, "core")
                    for name in ("job_core:pmu_cycles:rate5m", "job_core:pmu_cpus:avg5m")))


def now_and_then(name: str, now: str, then: str) -> list[Query]:
    return [Query(name, now), Query(f"{name}, a week ago", then, dashed=True)]


def from_rules(help: Help) -> Help:
    return dataclasses.replace(help, when_empty=NO_RULES)


def status() -> list[Json]:
    return [
        stat("Recording rules",
             Help("This dashboard reads recording rules, so that it stays quick on a large fleet.",
                  "anything but Loaded: the other panels are then empty.",
                  "add dashboards/prometheus/recording-rules.yml to rule_files in prometheus.yml, and reload "
                  "Prometheus.", "The query failed"),
             "none", Query("Rules", "2 * group(job:pmu_hosts:count) or group(pmu_hardware_available) "
                                    "or vector(0)"),
             words={2: ("Loaded", "green"), 1: ("Not loaded: add recording-rules.yml to rule_files", "red"),
                    0: ("This data source scrapes no pmu-exporter", "red")}),
        stat("Hosts", Help("Hosts of these jobs that answer scrapes.", "fewer than you run.",
                           "open Exporter health.", "None"),
             "none", Query("Hosts", total(select("job:pmu_hosts:count", JOBS)))),
        stat("Cycles lost", Help("What the bottlenecks above cost, on all hosts together.",
                                 "a rise with the same work.", "start with the first host above.", "None"),
             HERTZ, Query("Lost", total(select("job_core:pmu_lost_cycles:rate5m", SCOPE)))),
    ]


def bottlenecks() -> Json:
    key, lost = f"{HOST}, bottleneck", select(rules.LOST_CYCLES, SCOPE)
    problems = select(rules.BOTTLENECK, SCOPE, one_of("bottleneck", *vocabulary.PROBLEMS))
    # Without stall events, a verdict has no measure.
    chosen = f"topk({MOST_ROWS}, {lost} or 0 * {problems})"

    def own(vector: str) -> str:
        return f"max by ({key}) (({vector}) and {chosen})"

    def beside(vector: str) -> str:
        return f"max by ({key}) (({chosen}) * 0 + {rules.SAME_CORE} group_left () ({vector}))"

    share = (f"{select(rules.HIGH, SCOPE, one_of('metric', 'kernel_cycles_ratio'))} "
             f"or {rules.SAME_CORE} {select(rules.LARGEST_LOSS, SCOPE)}")
    verdict = in_words("bottleneck", vocabulary.VERDICTS, 170)
    return table("Hosts that lose the most cycles",
                 Help("Each host with a bottleneck, by the rules of pmuctl top over 5 minutes. It loses the "
                      "largest share of top-down, or of stalled cycles, or the kernel's share.",
                      "any host whose bottleneck is new.",
                      "click the bottleneck for the host's workloads, or its name for the host.",
                      "No host has a bottleneck, or the recording rules are not loaded."),
                 ["instance", "bottleneck", "job", "core"], Query("Cycles lost", own(lost), HERTZ),
                 Query("Share lost", beside(share), SHARE),
                 Query("Give or take", beside(f"{select(rules.MARGIN, SCOPE, LOSSES)} and ({share})"), SHARE),
                 Query("IPC", beside(select(rules.VALUE, SCOPE, one_of("metric", "ipc"))), IPC),
                 Query("Since", own(f"1000 * {select(rules.SINCE, SCOPE)}"), "dateTimeAsIso"),
                 looks=[verdict, Looks("bottleneck", {"links": [host_link("pmu-workloads")]}),
                        Looks("Since", {"custom.width": 170})])


def outliers() -> Json:
    def candidates(name: str) -> str:
        return select("instance_core:pmu_outlier_metric:ratio_rate5m", SCOPE, one_of("metric", name))

    def own(name: str) -> str:
        chosen = f"topk({MOST_ROWS}, abs(ln({candidates('ipc_to_peers')})))"
        return f"max by ({HOST}) ({candidates(name)} and on ({HOST}) {chosen})"

    reasons = [Query(vocabulary.METRICS[name].title, own(name), MPKI if name.endswith("mpki") else SHARE,
                     vocabulary.steps(name))
               for name in ("backend_stall_ratio", "frontend_stall_ratio", "llc_read_mpki", "branch_mpki")]
    return table("Hosts that differ most from their peers",
                 Help(f"The {MOST_ROWS} hosts whose IPC is furthest from the median of their peers, slowest "
                      "first. Peers are loaded hosts with the same job, pool, platform and core.",
                      "30% or more below, if the job's hosts do the same work.",
                      "click the host. The columns on the right hint at the cause.",
                      "No two loaded hosts share a job, platform and core, or the rules are not loaded."),
                 ["instance", "job", "core"],
                 Query("IPC against peers", f"{own('ipc_to_peers')} - 1", SHARE, vocabulary.CHANGE_STEPS),
                 Query("IPC", own("ipc"), IPC), *reasons, ascending=True)


def last_week() -> Json:
    def grown(name: str) -> str:
        return change(ratio([name], "job, core", LAST_WEEK), ratio([name], "job, core"))

    return table("Now against a week ago",
                 Help("The last 5 minutes against the same minutes a week earlier, by job and core.",
                      "IPC down by 10% or more.",
                      "find the day of the change in a longer range, then set the two times in Compare.",
                      NO_RULES),
                 ["job", "core"], Query("IPC change", grown("ipc"), SHARE, vocabulary.CHANGE_STEPS),
                 Query("IPC", ratio(["ipc"], "job, core"), IPC),
                 Query("IPC a week ago", ratio(["ipc"], "job, core", LAST_WEEK), IPC),
                 *(Query(f"{vocabulary.METRICS[name].title} change", grown(name), SHARE)
                   for name in (*vocabulary.STALLS, "llc_read_mpki")), ascending=True,
                 looks=[Looks("IPC a week ago", {"noValue": "Not recorded then"})])


def memory() -> list[Json]:
    help = Help(*vocabulary.BANDWIDTH, "It needs pmu-exporter --uncore, and the recording rules.")
    by_job = select("job:pmu_memory_bytes:rate5m", JOBS)
    by_host = select("instance:pmu_memory_bytes:rate5m", JOBS)
    return [graph("Memory bandwidth by job", help, "Bps",
                  *now_and_then("{{job}}", total(by_job, "job"), total(by_job + LAST_WEEK, "job"))),
            table("Hosts with the most memory traffic", help, ["instance", "job"],
                  Query("Bandwidth", f"max by (job, instance) (topk({MOST_ROWS}, {by_host}))", "Bps"),
                  links=["pmu-host", "pmu-workloads"])]


def build() -> Json:
    ipc = graph("IPC by core type", from_rules(vocabulary.IPC_HELP), IPC,
                *now_and_then("{{core}}", ratio(["ipc"], "core"), ratio(["ipc"], "core", LAST_WEEK)))
    clock = graph("Effective GHz by core type", from_rules(vocabulary.HERTZ_HELP), HERTZ,
                  *now_and_then("{{core}}", hertz(), hertz(LAST_WEEK)))
    topdown = vocabulary.topdown("Top-down: $core", lambda names: ratio(names, "metric"))
    topdown |= {"repeat": "core", "repeatDirection": "h", "maxPerRow": 3}
    topdown["fieldConfig"]["defaults"]["noValue"] = (
        "No host counts top-down or stalls, or the rules are not loaded.")
    return dashboard(
        "pmu-fleet", "Which hosts lose cycles, to what and since when, and what changed in a week.",
        [choice("job", "Job", "pmu_info", "job"), choice("core", "Core", select("pmu_info", JOBS), "core")],
        [Row("Fleet", [[bottlenecks()], status(), [suspects.slowed(SCOPE)], [ipc, clock], [outliers()]]),
         Row("Where the cycles go", [[topdown]]),
         Row("A week ago", [[last_week()]]), Row("Memory", [memory()])], span="6h",
        marks={change: select("job:pmu_changed_hosts:count", JOBS, one_of("change", change))
               for change in rules.changes("", "")})
