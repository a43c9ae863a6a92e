"""Host: one row for each core type, in the order of Arm's top-down method."""
from dataclasses import replace

from . import vocabulary
from .grafana import Json, Row, choice, dashboard, host_link
from .panels import HERTZ, IPC, MPKI, SHARE, Help, Looks, Query, Unit, banded, graph, heat_map, stat, table
from .promql import (CORES, CYCLES, INSTRUCTIONS, by_cgroup, divide, effective_hertz, margin, metric, one_of,
                     rate, select)
from .rules import changes
from .suspects import slowdown
from .vocabulary import NOT_COUNTED
from .workloads import NEEDS_CGROUPS

HOST = 'job="$job", instance="$instance"'
SCOPE = f"{HOST}, {CORES}"
HIT_RATIOS = {"system_cache_hit_ratio": "System cache", "l3_hit_ratio": "L3", "smmu_tlb_hit_ratio": "SMMU"}
NO_ANSWER = "This host does not answer scrapes."


def with_bands(title: str, help: Help, unit: Unit, *names: str) -> Json:
    value = metric(SCOPE, *names, by="metric")
    bands, looks = banded("{{metric}}", value, margin(f"{SCOPE}, {one_of('metric', *names)}", "metric"),
                          {name: vocabulary.METRICS[name].colour for name in names})
    return graph(title, replace(help, shows=f"{help.shows} The band is the 95% interval."), unit,
                 Query("{{metric}}", value), *bands, looks=[*vocabulary.looks(names), *looks])


def metrics(title: str, shows: str, remedy: str, *names: str) -> Json:
    return with_bands(title, Help(shows, vocabulary.limits(*names), remedy, NOT_COUNTED),
                      MPKI if names[0].endswith("mpki") else SHARE, *names)


def overview() -> list[Json]:
    return [vocabulary.topdown("Top-down", lambda names: metric(SCOPE, *names, by="metric")),
            with_bands("IPC", vocabulary.IPC_HELP, IPC, "ipc"),
            graph("Effective GHz", vocabulary.HERTZ_HELP, HERTZ, Query("Mean CPU", effective_hertz(SCOPE)))]


def causes() -> list[Json]:
    return [
        metrics("Stalls", "The share of cycles in which the frontend had no instruction, or the backend "
                "could take none. Memory stalls are a part of the backend's.",
                "follow the larger one into the caches and TLBs. Backend stalls without misses mean long "
                "operations, atomics or chains of dependencies.",
                *vocabulary.STALLS, "backend_memory_stall_ratio"),
        metrics("Caches", "Misses per 1,000 instructions. A last-level miss goes to DRAM.",
                "for data, a denser layout, NUMA pinning or fewer neighbours; for instructions, a "
                "profile-guided build or a smaller JIT code cache.",
                "l1i_mpki", "l1d_mpki", "l2_mpki", "llc_read_mpki"),
        metrics("TLBs", "Page table walks per 1,000 instructions.", "huge pages, for the heap or for code.",
                "itlb_mpki", "dtlb_mpki"),
        metrics("Branches", "Mispredicted branches per 1,000 instructions.",
                "a profile-guided build, sorted input or branchless code.", "branch_mpki"),
    ]


def by_cpu() -> list[Json]:
    cycles, instructions = (rate("pmu_cpu_events_total", SCOPE, event, by="cpu")
                            for event in (CYCLES, INSTRUCTIONS))
    needs = "No hardware event is counted here, or pmu-exporter has --per-cpu=none."
    return [
        heat_map("Load by CPU", Help("Cycles a second on each CPU.",
                                     "a few bright rows: one thread or interrupt is the limit.",
                                     "spread the interrupts, or check the threads' affinity.", needs),
                 HERTZ, Query("{{cpu}}", cycles), "CPU"),
        heat_map("IPC by CPU", Help("Instructions per cycle on each CPU.",
                                    "dark rows that are bright in the load map: those CPUs are busy waiting.",
                                    "see what runs there with pmuctl top, and whether its memory is remote.",
                                    needs),
                 "none", Query("{{cpu}}", divide(instructions, cycles)), "CPU"),
    ]


def memory() -> list[Json]:
    read, written, both = (rate(f"pmu_memory_{way}_bytes_total", HOST)
                           for way in ("read", "written", "transferred"))
    ways = " or ".join(f'label_replace({vector}, "way", "{name}", "", "")' for name, vector in (
        ("Read", read), ("Written", written), ("Read and written", f"{both} unless {read}")))
    return [
        graph("Memory bandwidth", Help(*vocabulary.BANDWIDTH, vocabulary.NEEDS_UNCORE), "Bps",
              Query("{{way}}", ways), stacked=True),
        graph("Hit ratios outside the cores",
              Help("Hits in the system cache, the L3 cache and the SMMU's TLB, where the host counts them.",
                   "a fall while memory traffic grows: the working sets no longer fit together.",
                   "find the cause in Workloads. For the SMMU, use larger DMA mappings.",
                   "No such PMU is counted. It takes pmu-exporter --uncore, and most guests have none."),
              SHARE,
              Query("{{metric}}", metric(HOST, *HIT_RATIOS, by="metric")),
              looks=[Looks(name, {"displayName": title}) for name, title in HIT_RATIOS.items()]),
    ]


def kernel() -> list[Json]:
    return [
        graph("Cycles in the kernel",
              Help("The share of cycles that the kernel takes.", vocabulary.limits("kernel_cycles_ratio"),
                   "fewer system calls, page faults and context switches; perf top shows which.",
                   NOT_COUNTED), SHARE,
              Query("{{core}}", metric(SCOPE, "kernel_cycles_ratio", by="core"))),
        graph("Switches and faults",
              Help("The kernel's own events, which a host without a PMU has too.",
                   "steady major faults, or a rise in the others with no more work.",
                   "more memory for major faults; fewer threads, or pinning, for switches and migrations.",
                   NO_ANSWER),
              "cps", Query("{{event}}", rate("pmu_events_total", HOST, 'pmu="software"', by="event"))),
    ]


def workloads() -> Json:
    cycles, instructions = (by_cgroup(f"rate({select('pmu_cgroup_events_total', HOST, event)}"
                                      "[$__rate_interval])") for event in (CYCLES, INSTRUCTIONS))
    slowed = slowdown(HOST)
    chosen = f"(topk(10, {cycles} > 0) or {cycles} and {slowed.expression})"
    return table("Workloads", Help("The ten cgroups that use the most cycles, and all that are slowed.",
                                   "any with a slowdown.", "click one for this host's victims and causes.",
                                   NEEDS_CGROUPS),
                 ["cgroup_name", "instance", "job"], Query("Cycles", chosen, HERTZ),
                 Query("IPC", f"{divide(instructions, cycles)} and {chosen}", IPC), slowed,
                 looks=[Looks("cgroup_name", {"links": [host_link("pmu-workloads")]})], height=7)


def unavailable() -> Json:
    missing = vocabulary.with_fix(select("pmu_unavailable", HOST))
    return table("Not served", Help("What this host was asked for and does not serve.",
                                    "anything that its core could count.", "the fix beside it.", "Nothing"),
                 ["what", "reason", "fix"],
                 Query("Core types", f"count by (what, reason, fix) ({missing})", "none"),
                 looks=[vocabulary.fix_column()], height=6)


def identity() -> list[Json]:
    taken = select("pmu_unavailable", HOST, 'reason="counters_taken"')
    return [
        stat("Hardware events", Help("Whether this host's PMU is counted.", "anything but Counted.",
                                     "run pmuctl doctor on the host.", NO_ANSWER), "none",
             Query("State", f"2 * max({select('pmu_paused', HOST)} == 1) or 3 * max({taken}) "
                            f"or max({select('pmu_hardware_available', HOST)})"),
             words={0: ("Not available", "red"), 1: ("Counted", "green"), 2: ("Paused", "orange"),
                    3: ("Taken by another program", "red")}),
        stat("Platform", Help("The machine's model, and its kinds of core.",
                              "not the model that you expect, or a core that is only a number.",
                              "see pmuctl list cpus. An unknown core gets only the architecture's events.",
                              NO_ANSWER),
             "none", Query("{{platform}} {{core}}", f"max by (platform, core) ({select('pmu_info', HOST)})"),
             text="name"),
    ]


def build() -> Json:
    return dashboard(
        "pmu-host", "Where one host's cycles go, for each of its kinds of core.",
        [choice("job", "Job", "pmu_info", "job", many=False),
         choice("instance", "Host", 'pmu_info{job="$job"}', "instance", many=False),
         choice("core", "Core", select("pmu_info", HOST), "core")],
        [Row("Host", [identity(), [workloads()]]),
         Row("$core", [overview(), causes(), by_cpu()], repeat="core"),
         Row("Memory", [memory()]), Row("Kernel", [kernel()]), Row("What is missing", [[unavailable()]])],
        marks=changes(HOST, "$__rate_interval"))
