"""What the dashboards say about the daemon's metrics."""
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .grafana import Json
from .panels import SHARE, Help, Looks, Query, Steps, fixed_colour, graph, in_words

ANALYSIS = Path(__file__).parents[2] / "src/analysis"


def definitions(macro: str) -> dict[str, float]:
    found = re.findall(rf"^{macro}\((\w+), (.+)\)$", (ANALYSIS / "limits.def").read_text(), re.M)
    return {name: json.loads(value) for name, value in found}


LIMITS, THRESHOLDS = definitions("LIMIT"), definitions("THRESHOLD")
VERDICTS: dict[str, str] = dict(
    re.findall(r'^\t\[\w+\] = \{ "(.+?)", "(.+?)"', (ANALYSIS / "bottleneck.c").read_text(), re.M))
PROBLEMS = [kind for kind in VERDICTS if kind not in ("unknown", "idle", "none")]

# The reasons of pmu_unavailable, and the fix of each.
FIXES = {
    "no_pmu": "Use an instance type with a PMU, or turn on the guest's virtual one",
    "counters_taken": "Stop the program that pins the counters; pmuctl doctor names it",
    "few_counters": "Lower --spare-counters, or use a larger instance",
    "no_event": "Nothing to do: this core or kernel lacks an event that it needs",
    "not_counting": "An event stays at 0, as when a hypervisor filters it. Use a larger instance",
    "config": "Mend the config; pmuctl config verify names the fault",
    "unsupported": "The kernel or the machine lacks it; the status page has the cause",
    "open_failed": "The kernel refuses the counters; the daemon's log has the cause",
    "paused": "End the pmuctl command that has the PMU",
}


@dataclass
class Metric:
    title: str
    colour: str


METRICS = {
    "ipc": Metric("IPC", "green"),
    "topdown_retiring_ratio": Metric("Retiring", "green"),
    "topdown_bad_speculation_ratio": Metric("Bad speculation", "red"),
    "topdown_frontend_bound_ratio": Metric("Frontend bound", "purple"),
    "topdown_backend_bound_ratio": Metric("Backend bound", "orange"),
    "frontend_stall_ratio": Metric("Frontend stalls", "purple"),
    "backend_stall_ratio": Metric("Backend stalls", "orange"),
    "backend_memory_stall_ratio": Metric("Memory stalls", "blue"),
    "kernel_cycles_ratio": Metric("Kernel cycles", "red"),
    "l1i_mpki": Metric("L1 instruction MPKI", "purple"),
    "l1d_mpki": Metric("L1 data MPKI", "green"),
    "l2_mpki": Metric("L2 MPKI", "orange"),
    "llc_read_mpki": Metric("Last-level MPKI", "blue"),
    "itlb_mpki": Metric("Instruction TLB MPKI", "purple"),
    "dtlb_mpki": Metric("Data TLB MPKI", "green"),
    "branch_mpki": Metric("Branch MPKI", "red"),
}
TOPDOWN = [name for name in METRICS if name.startswith("topdown_")]
STALLS = ["frontend_stall_ratio", "backend_stall_ratio"]

CHANGE_STEPS: Steps = ((None, "red"), (-0.3, "orange"), (-0.1, "text"), (0.1, "green"))

NOT_COUNTED = "Not counted here. Host and Exporter health list what is not served, and why."
NEEDS_UNCORE = "No memory PMU is counted. Start pmu-exporter with --uncore; most guests have none."
IPC_HELP = Help("Instructions retired per cycle: how much work a core gets out of its clock.",
                "under 1 on a busy server, or a fall with the same work. Spinning raises it.",
                "read top-down to see where the cycles go.", NOT_COUNTED)
HERTZ_HELP = Help("Cycles a second on the mean CPU. An idle core stops its clock, so this is the clock rate "
                  "times the load.",
                  "near the clock rate, which leaves no headroom; or below it at full load, which means "
                  "throttling or steal.",
                  "add CPUs, or check the governor, the cooling and the hypervisor's steal time.",
                  "Cycles are not counted here, or not all of the time. Exporter health says why.")
BANDWIDTH = ("Bytes a second to and from DRAM.",
             "a flat top, or over about 70% of what the memory can carry: latency then climbs for everyone.",
             "find the cause in Workloads, and move or limit it.")


def limits(*names: str) -> str:
    """As in "L2 MPKI over 10, Backend stalls over 30%."."""
    parts = [f"{METRICS[name].title} over {high:{'.0%' if name.endswith('_ratio') else 'g'}}"
             for name in names if (high := LIMITS.get(name))]
    return ", ".join(parts) + "."


def steps(name: str) -> Steps:
    return ((None, "text"), (LIMITS[name], "orange"))


def looks(names: Sequence[str]) -> list[Looks]:
    """For series whose legend is {{metric}}."""
    return [Looks(name, {"displayName": METRICS[name].title} | fixed_colour(METRICS[name].colour))
            for name in names]


def topdown(title: str, ratios: Callable[[Sequence[str]], str]) -> Json:
    """ratios(names) gives those metrics by their label. A core without top-down shows its stall ratios."""
    slots = ratios(TOPDOWN)
    return graph(title, Help("Where the pipeline's slots go. Only Retiring is useful work. A core without "
                             "top-down, such as Neoverse N1, shows its share of stalled cycles instead. "
                             "In a mixed selection, only the cores with top-down are shown.",
                             limits(*TOPDOWN, *STALLS),
                             "for the backend, look at data caches and the data TLB; for the frontend, at "
                             "the instruction cache and TLB; for bad speculation, at branches.",
                             NOT_COUNTED),
                 SHARE, Query("{{metric}}", f"({slots}) or on () ({ratios(STALLS)})"), stacked=True,
                 looks=looks([*TOPDOWN, *STALLS]))


def with_fix(unavailable: str) -> str:
    """Adds the label that fix_column() shows."""
    return f'label_replace({unavailable}, "fix", "$1", "reason", "(.*)")'


def fix_column() -> Looks:
    return in_words("fix", FIXES, 560)
