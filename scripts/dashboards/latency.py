"""Memory latency, from Arm SPE."""
from .grafana import Json, Row, choice, dashboard, menu
from .panels import SHARE, Help, Query, Unit, graph, heat_map
from .promql import HOSTS, JOBS, divide, rate, select

CYCLES: Unit = "suffix:cycles"
SCOPE = f'{HOSTS}, operation="$operation"'
NEEDS_SPE = "No samples of this kind. It takes pmu-exporter --spe, on bare metal."
NEARER = "a denser data layout, prefetching, or NUMA pinning. pmuctl spe report names the instructions."

TOTAL = Help("Operations a second by their cycles from dispatch to completion. Loads form a band for each "
             "cache, and one for DRAM.",
             "a bright band above 200 cycles, or one that climbs with load: memory is congested.", NEARER,
             NEEDS_SPE)


def buckets(name: str) -> str:
    return rate(f"pmu_spe_{name}_latency_cycles_bucket", SCOPE, by="le")


def latency_map(name: str, help: Help) -> Json:
    return heat_map(f"{name.capitalize()} latency: $operation", help, "cps", Query("{{le}}", buckets(name)),
                    "Cycles", buckets=True)


def distribution() -> list[list[Json]]:
    percentiles = [Query(f"p{100 * share:g}", f"histogram_quantile({share}, {buckets('total')}) >= 0")
                   for share in (0.5, 0.9, 0.99)]
    mean = divide(*(rate(f"pmu_spe_total_latency_cycles_{part}", SCOPE) for part in ("sum", "count")))
    return [
        [latency_map("total", TOTAL),
         graph("Percentiles: $operation",
               Help("Total latency. Percentiles are interpolated within buckets, and end at 3,072 cycles.",
                    "a p99 over 500 cycles for loads, or one that rises with the same work.", NEARER,
                    NEEDS_SPE), CYCLES, *percentiles, Query("Mean", mean, dashed=True))],
        [latency_map("issue", Help("Cycles from dispatch to issue: the wait for operands or a free unit.",
                                   "as long as total latency: each operation waits for the one before.",
                                   "shorter chains of pointers, or several chains at once.", NEEDS_SPE)),
         latency_map("translation", Help("Cycles to translate the data address. Branches have none.",
                                         "a band above 30 cycles, which is page table walks.",
                                         "huge pages.", NEEDS_SPE))],
    ]


def sources() -> list[Json]:
    def by_source(title: str, help: tuple[str, str, str], name: str) -> Json:
        share = divide(rate(name, HOSTS, by="source"), rate(name, HOSTS), "on () group_left ()")
        return graph(title, Help(*help, NEEDS_SPE), SHARE, Query("{{source}}", share), stacked=True)

    mean = divide(*(rate(f"pmu_spe_load_latency_cycles_{part}", HOSTS, by="source")
                    for part in ("sum", "count")))
    return [
        by_source("Loads by source",
                  ("Where loads found their data.", "over 1% from dram or remote.", NEARER),
                  "pmu_spe_loads_total"),
        by_source("Waiting by source",
                  ("Each source's share of all cycles that loads waited.",
                   "most of it from dram, remote or a peer.",
                   "for remote, NUMA pinning; for peers, less sharing; for dram, smaller data."),
                  "pmu_spe_load_latency_cycles_sum"),
        graph("Mean latency by source",
              Help("How long a load from each source takes.",
                   "dram at twice its level on a quiet host: memory bandwidth is used up.",
                   "find the cause in Workloads.", NEEDS_SPE), CYCLES, Query("{{source}}", mean)),
    ]


def sampling() -> list[Json]:
    def shares(whole: str, scope: str, **parts: str) -> list[Query]:
        everything = rate(f"pmu_spe_{whole}_total", scope)
        return [Query(title, divide(rate(f"pmu_spe_{name}_total", scope), everything))
                for name, title in parts.items()]

    return [
        graph("Events: $operation",
              Help("The share of operations that met each event.",
                   "over 1% with a last-level miss, a TLB walk or a remote access.",
                   "huge pages for walks, NUMA pinning for remote accesses, smaller data for misses.",
                   NEEDS_SPE), SHARE,
              *shares("operations", SCOPE, l1d_refills="L1 data refill", llc_misses="Last-level miss",
                      tlb_walks="TLB walk", remote_accesses="Remote access", mispredicts="Mispredict")),
        graph("Samples", Help("Records decoded a second. The daemon steers this to keep its CPU budget.",
                              "under 100: rare, slow loads are then missed.",
                              "a longer range, a lower --spe.period, or a larger --spe.cpu-budget.",
                              NEEDS_SPE), "cps",
              Query("Records", rate("pmu_spe_records_total", HOSTS))),
        graph("Spans with lost samples",
              Help("A truncated span filled its ring. In a collision the core dropped a sample.",
                   "steadily over 10%: counts are too low, and slow operations hide those that follow.",
                   "a higher --spe.period.", NEEDS_SPE), SHARE,
              *shares("spans", HOSTS, truncated_spans="Truncated", collision_spans="Collisions")),
    ]


def build() -> Json:
    operations = {name: name for name in ("load", "store", "branch", "other")}
    return dashboard(
        "pmu-memory-latency", "How long operations wait, and where loads find their data, from Arm SPE.",
        [choice("job", "Job", "pmu_spe_period", "job"),
         choice("instance", "Host", select("pmu_spe_period", JOBS), "instance"),
         menu("operation", "Operation", "The kind of operation whose latency is shown.", operations)],
        [Row("Latency", distribution()), Row("Where loads find their data", [sources()]),
         Row("Events and sampling", [sampling()])])
