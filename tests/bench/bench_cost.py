"""What the daemon costs the whole machine, beside its peers, on the real ARM kernel in QEMU.

    bench_cost.py [CASE]...    only these cases, and the targets that they decide
"""
import json
import re
import sys
from pathlib import Path

from support import cost, sim, vm

GROUPS, COUNTERS = 5, 7
SETUP = "sysctl -qw kernel.perf_event_paranoid=0"  # node_exporter needs it


def full_groups():
    """QEMU counts few events, so each group is cycles, instructions, and cycles under five more names."""
    events = {"cpu_cycles": {"code": "0x11"}, "inst_retired": {"code": "0x08"}}
    metrics = {"ipc": {"formula": "inst_retired / cpu_cycles"}}
    for group in range(GROUPS):
        names = [f"cycles_{group}_{i}" for i in range(COUNTERS - 2)]
        events.update({name: {"code": "0x11"} for name in names})
        metrics[f"group_{group}"] = {"formula": f"({' + '.join(names)}) / cpu_cycles"}
    return json.dumps({"version": 1, "name": "full-groups", "events": events, "metrics": metrics})


def daemon(port, keep_alive=False, slice="1s"):
    figures = cost.cost(f"pmu-exporter --pmu-config=/groups.json --spare-counters=0 --slice={slice}", port,
                        SETUP, after="scrape last", files={"/groups.json": full_groups()},
                        programs=("pmu-exporter",), keep_alive=keep_alive)
    last = figures.result.metrics("last")
    assert last.value("pmu_groups", pmu="armv8_pmuv3") == GROUPS, last.text
    assert len(last.select("pmu_events_total", pmu="armv8_pmuv3")) == GROUPS * (COUNTERS - 2) + 2, last.text
    return figures


def node_exporter(keep_alive=False):
    return cost.cost("prometheus-node-exporter --collector.disable-defaults --collector.perf", 9100, SETUP,
                     peers=True, programs=(), keep_alive=keep_alive)


def perf_stat():
    group = " -e '{cycles,r8%s}'" % (",r11" * (COUNTERS - 2))
    return cost.cost("perf stat -a -A -I 15000 -x," + group * GROUPS, None, SETUP, peers=True, programs=(),
                     timeout=900)


def bare_loop():
    return cost.cost("/loop", None, SETUP, put={"/loop": vm.compile_c("tests/bench/bare_loop.c")},
                     programs=())


CASES = {
    "daemon": ("pmu-exporter", lambda: daemon(10074)),
    "daemon_kept": ("pmu-exporter, over one kept connection", lambda: daemon(10074, keep_alive=True)),
    "auto": ("pmu-exporter, `--slice=auto`", lambda: daemon(10074, slice="auto")),
    "unscraped": ("pmu-exporter, never scraped", lambda: daemon(None)),
    "loop": ("A bare loop that switches and reads the groups", bare_loop),
    "node_exporter": ("node_exporter, perf collector only", node_exporter),
    "node_exporter_kept": ("node_exporter, over one kept connection", lambda: node_exporter(keep_alive=True)),
    "perf_stat": ("`perf stat -a -A -I 15000`", perf_stat),
}


def large_host_pss_mib():
    """On this machine, so the figure includes the simulated kernel's own memory."""
    with sim.Daemon({"preset": "v2", "cpus": 192, "speed": 10}, "--per-cpu=all") as large:
        large.scrape_until(lambda metrics: len(metrics.select("pmu_cpu_ipc")) == 192)
        for encoding in ("gzip", "identity") * 5:
            large.get(headers={"Accept-Encoding": encoding})
        children = Path(f"/proc/{large.pid}/task/{large.pid}/children").read_text().split()
        rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (large.pid, *children))
    return sum(map(int, re.findall(r"^Pss:\s+(\d+)", rollups, re.M))) / 1024


def ipi_rate(figures):
    return max(figures.ipis) / figures.seconds


def cost_ratio(ours, theirs):
    return ours.instructions / theirs.instructions


# What is compared, the cases that it needs, the figure, and the most that it may be.
TARGETS = [
    ("Instructions, to those of `perf stat`", ("daemon", "perf_stat"), cost_ratio, 0.01),
    ("The same, over a kept connection", ("daemon_kept", "perf_stat"), cost_ratio, 0.01),
    ("The same, with `--slice=auto`", ("auto", "perf_stat"), cost_ratio, 0.083),
    ("IPIs a second to a busy CPU, with `--slice=auto`", ("auto",), ipi_rate, 20),
    ("Instructions, to node_exporter's", ("daemon", "node_exporter"), cost_ratio, 0.5),
    ("The same, over kept connections", ("daemon_kept", "node_exporter_kept"), cost_ratio, 0.5),
    ("Instructions with no scrapes, to the bare loop's", ("unscraped", "loop"), cost_ratio, 1.3),
    ("IPIs a second to the CPU that gets most", ("daemon",), ipi_rate, 2.2),
    ("The same, over a kept connection", ("daemon_kept",), ipi_rate, 2.2),
    ("PSS, to node_exporter's", ("daemon", "node_exporter"), lambda a, b: a.pss_kib / b.pss_kib, 0.25),
]


def print_target(title, figure, limit):
    print(f"| {title} | {figure:.3g} | {limit} | {'yes' if figure <= limit else 'NO'} |")


def main(names):
    if not set(names) <= set(CASES):
        sys.exit(f"the cases are: {' '.join(CASES)}")
    print(f"The whole VM over {cost.SECONDS} s, less an idle run: {cost.CPUS} CPUs, {GROUPS} groups of "
          f"{COUNTERS} in 1 s slices, a gzip scrape every {cost.SCRAPE_INTERVAL} s.\n")
    print("| | Instructions | IPIs to each CPU | Other interrupts | PSS (KiB) | Reply (bytes) |")
    print("|---|---:|---:|---:|---:|---:|")
    measured = {}
    for name in names:
        title, run = CASES[name]
        row = measured[name] = run()
        print(f"| {title} | {row.instructions / 1e6:,.2f} M | {', '.join(map(str, row.ipis))} | "
              f"{row.other_interrupts:,} | {row.pss_kib:,} | {row.scrape_bytes or ''} |", flush=True)
    print("\n| Figure | Measured | At most | Holds |\n|---|---:|---:|---|")
    for title, needed, figure, limit in TARGETS:
        if set(needed) <= set(measured):
            print_target(title, figure(*(measured[name] for name in needed)), limit)
    if "daemon" in names:
        print_target("PSS in MiB, on 192 simulated CPUs with `--per-cpu=all`", large_host_pss_mib(), 16)


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
