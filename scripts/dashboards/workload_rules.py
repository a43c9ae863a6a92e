"""The recording rules that find slowed workloads and their suspects, after Google's CPI2 (EuroSys 2013)."""
from .promql import CYCLES, INSTRUCTIONS, MISSES, Rule, named, select

FEWEST_CYCLES = "2.5e8"  # a second: about a tenth of a CPU
DEVIATIONS, LEAST_RISE, NOISIEST = 3, 1.2, 0.2
MOST_VICTIMS, MOST_SUSPECTS = 3, 5
PAST = "[7d] offset 1h"

USAGE, MISS_RATE = "cgroup:pmu_cycles:rate5m", "cgroup:pmu_misses:rate5m"
HOST_USAGE, SHARE = "instance:pmu_cgroup_cycles:rate5m", "cgroup:pmu_host_share:ratio_rate5m"
CPI, SLOWDOWN = "cgroup:pmu_cpi:ratio_rate5m", "cgroup:pmu_slowdown:ratio"
UNUSUAL_CPI, MEAN_CPI = "cgroup:pmu_unusual_cpi:ratio_rate5m", "workload:pmu_cpi:avg"
LOG_CPI, LOG_CPI_SQUARED = "workload:pmu_log_cpi:avg", "workload:pmu_log_cpi_squared:avg"
BUSIEST, RECORD = "workload:pmu_instructions:max_rate5m", "workload:pmu_instructions:max7d"
USUAL, LIMIT = "workload:pmu_usual_cpi:ratio", "workload:pmu_highest_usual_cpi:ratio"
EXCESS, PRODUCT = "victim:pmu_excess_cpi:ratio", "victim_cgroup:pmu_share_times_excess:ratio"
SUSPECT = "victim_cgroup:pmu_suspect:score"

HOST, VICTIM = "job, instance", "job, instance, victim"

# A pod's baseline is its workload's, and any other cgroup's is that of its path.
BASELINES = {'workload!=""': "job, pool, core, namespace, workload, container",
             'workload=""': "job, pool, core, cgroup"}
YESTERDAY = "[30m] offset 23h45m"

# What outlives a restart or a new pod. `neighbour` is a pod's workload, or else the path.
NEIGHBOUR = "namespace, neighbour, container"


def by_baseline(aggregation: str, expression: str) -> str:
    """`expression` has {} for a matcher."""
    return "\nor ".join(f"{aggregation} by ({key}) ({expression.replace('{}', f'{{{kind}}}')})"
                        for kind, key in BASELINES.items())


def with_baseline(expression: str, operator: str, baseline: str,
                  over: str = "last_over_time({}[20m])") -> str:
    """The baselines' group runs seldom, so its last results are looked for."""
    return "(" + "\nor ".join(
        f"{expression.replace('{}', f'{{{kind}}}')}\n{operator} on ({key}) group_left ()\n"
        + over.format(select(baseline, kind)) for kind, key in BASELINES.items()) + ")"


def events(event: str, without: str = "pmu, event", *matchers: str) -> str:
    return f"sum without ({without}) (\nrate({select('pmu_cgroup_events_total', event, *matchers)}[5m]))"


def baselines() -> list[Rule]:
    deviation = (f"sqrt(clamp_min(\navg_over_time({LOG_CPI_SQUARED}{PAST})\n"
                 f"- ln({USUAL}) ^ 2, 0))")
    log_cpi = f"ln({CPI}{{}} unless {SLOWDOWN})"
    return [
        Rule(LOG_CPI, by_baseline("avg", f"\n{log_cpi}"),
             "The moments of each workload's CPI over its replicas. Slowed ones are left out, or a long "
             "slowdown would widen the usual range until it fits."),
        Rule(LOG_CPI_SQUARED, by_baseline("avg", f"\n{log_cpi} ^ 2")),
        Rule(MEAN_CPI, by_baseline("avg", f"{CPI}{{}}")),
        Rule(BUSIEST, by_baseline("max", f"\n{USAGE}{{}} / {CPI}{{}}")),
        Rule(USUAL, f"exp(avg_over_time({LOG_CPI}{PAST}))\n"
                    f"and count_over_time({LOG_CPI}[7d:30m] offset 1h) >= 10",
             "It takes five hours of work. The last hour is left out, so that a slowdown is not its own "
             "baseline."),
        Rule(LIMIT, f"{USUAL} * clamp_min(exp({DEVIATIONS} * ({deviation} < {NOISIEST})), {LEAST_RISE})",
             "A workload that is noisy by nature has none."),
        Rule(RECORD, f"max_over_time({BUSIEST}{PAST})"),
    ]


def slowdowns() -> list[Rule]:
    own = 'cgroup!~"/|other|ended"'
    unusual, yesterday = UNUSUAL_CPI + "{}", f"1.1 * max_over_time({{}}{YESTERDAY})"
    return [
        Rule(USAGE, named(f"{events(CYCLES)} > {FEWEST_CYCLES}"),
             "Only cgroups that use a real share of a CPU are victims or suspects."),
        Rule(CPI, f"{select(USAGE, own)} / ignoring (cgroup_name) group_left () (\n"
                  f"{events(INSTRUCTIONS)} > 0)"),
        Rule(UNUSUAL_CPI, with_baseline(CPI + "{}", ">", LIMIT)),
        Rule(SLOWDOWN, f"""
            {with_baseline(unusual, "/", USUAL)}
            and {CPI} offset 10m
            unless {with_baseline(f"{USAGE}{{}} / {unusual}", "/", RECORD)}
            > {with_baseline(unusual, "/", USUAL)}
            unless {UNUSUAL_CPI} < {yesterday.format(CPI)}
            unless {with_baseline(unusual, "<", MEAN_CPI, yesterday)}""",
             "CPI over the usual, while it is past the usual range. A cgroup is not slowed while it warms "
             "up, while its work is further above the week's record than its CPI is above the usual, or "
             "if it or its whole workload was as slow at this time yesterday."),
    ]


def suspects() -> list[Rule]:
    def of_host(vector: str, total: str) -> str:
        return f"{vector}\n/ on ({HOST}) group_left () {total}"

    def worst(count: int) -> str:
        return f"topk by ({HOST}) ({count}, {EXCESS})"

    cycles = of_host(f"sum without (core) ({USAGE})", HOST_USAGE)
    misses = of_host(MISS_RATE, f"(sum by ({HOST}) ({MISS_RATE}) > 0)")
    victims = [worst(1), *(f"topk by ({HOST}) (1,\n{worst(rank + 1)}\nunless {worst(rank)})"
                           for rank in range(1, MOST_VICTIMS))]
    products = "\nor ".join(f"{SHARE} * on ({HOST}) group_left (victim) {victim}" for victim in victims)
    minutes = f"count_over_time({HOST_USAGE}[1h])"
    is_long = f"({of_host(f'count_over_time({EXCESS}[1h])', minutes)} > 0.75)"
    while_slow = (f"(sum_over_time({PRODUCT}[1h])\n"
                  f"/ on ({VICTIM}) group_left () sum_over_time({EXCESS}[1h]))")
    usually = of_host(f"sum by ({HOST}, {NEIGHBOUR}) (sum_over_time({SHARE}[1h])\n"
                      f"and on ({HOST}) {EXCESS})", minutes)
    return [
        Rule(HOST_USAGE, f"sum by ({HOST}) ({USAGE})"),
        Rule(MISS_RATE, f"{events(MISSES, 'pmu, core, event')}\nand ignoring (core, cgroup_name) {USAGE}"),
        Rule(SHARE, f"""
            label_replace(label_replace(
            ({cycles}
            + ignoring (cgroup_name) group_left () ({misses})) / 2
            or {cycles},
            "neighbour", "$1", "cgroup", "(.*)"), "neighbour", "$1", "workload", "(.+)")""",
             "The mean of a cgroup's share of its host's cycles, and of its last-level misses."),
        Rule(EXCESS, f"""
            topk by ({HOST}) ({MOST_VICTIMS}, max by ({VICTIM}) (
            label_replace({SLOWDOWN}, "victim", "$1", "cgroup_name", "(.*)"))) - 1"""),
        Rule(PRODUCT, f"""
            ({products})
            unless on ({VICTIM}, cgroup_name)
            label_replace({EXCESS}, "cgroup_name", "$1", "victim", "(.*)")""",
             "PromQL cannot pair many with many, so each of a host's victims takes a join."),
        Rule(SUSPECT, f"""
            (topk by ({VICTIM}) ({MOST_SUSPECTS},
            0 * topk by ({VICTIM}, {NEIGHBOUR}) (1, {while_slow})
            + on ({VICTIM}, {NEIGHBOUR}) group_left () (
            sum by ({VICTIM}, {NEIGHBOUR}) {while_slow}
            - on ({HOST}, {NEIGHBOUR}) group_left () ({usually})) > 0.01)
            unless on ({VICTIM}) {is_long}
            or last_over_time({SUSPECT}[5m])
            and on ({VICTIM}) {is_long})
            and on ({VICTIM}) {EXCESS}""",
             "The covariance over an hour of a neighbour's share with the victim's excess CPI, over the mean "
             "excess: how much larger its share is while the victim is slow. A workload's cgroups count as "
             "one, and the largest is named. Once too little of the hour is left to compare with, the scores "
             "stay as they were."),
    ]
