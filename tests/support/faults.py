"""Runs a program again and again, each time with another allocation or kernel call failing.

$SWEEP chooses how many, as docs/testing.md describes. tests/faults/faults.h says what a site is.
"""
import collections
import concurrent.futures
import errno
import os
import re

from support import paths, process, sim, spe

SWEEP = os.environ.get("SWEEP", "sample")
assert SWEEP in ("sample", "calls", "sites", "all"), f"there is no sweep called {SWEEP}"
ALLOCATORS = ("malloc", "calloc", "realloc")
OUT_OF_MEMORY = "out of memory"
CAUSES = {errno.ENOMEM: "memory", errno.EMFILE: "open files", errno.ENOSPC: "space"}

Site = collections.namedtuple("Site", "key function calls")
Left = collections.namedtuple("Left", "blocks descriptors events")


class Report:
    """A run's standard error: the program's own .lines, and what was failed, found and left at the exit."""

    def __init__(self, text):
        self.lines = [line for line in text.splitlines() if not line.startswith("fault: ")]
        self.sites = sorted(Site(key, function, int(calls)) for key, function, calls
                            in re.findall(r"^fault: site (\S+) (\S+) (\d+)$", text, re.M))
        left = re.search(r"^fault: left (.*)$", text, re.M)
        self.left = left and Left(*map(int, left[1].split()))
        failed = re.search(r"^fault: failed (\S+) (\d+) (.*)$", text, re.M) or (None, "", 0, "")
        self.function, self.code, self.offsets = failed[1], int(failed[2]), failed[3]

    def names_the_cause(self, line):
        return CAUSES.get(self.code, os.strerror(self.code)) in line

    def check_for_leaks(self, good):
        """Only the exit for want of memory leaves without cleaning up."""
        if self.left:
            assert all(ours <= usual for ours, usual in zip(self.left, good.left)), \
                f"a leak: {self.left}, not {good.left}"
        else:
            assert OUT_OF_MEMORY in "".join(self.lines), "it ended without cleaning up"

    def where(self, program):
        names = process.run("addr2line", "-fipse", program, *self.offsets.split()).stdout.splitlines()
        return " < ".join([self.function] + [name.split(" at ")[0].split()[-1] for name in names[3:]][:9])


def orders(sites, sample):
    """Values of $FAULT. Allocations all end in out_of_memory(), so a sample needs few of them."""
    if SWEEP != "sample":
        return [f"{site.key}:{call}" for site in sites if SWEEP != "calls" or site.function not in ALLOCATORS
                for call in (range(1, site.calls + 1) if SWEEP == "all" else sorted({1, site.calls}))]
    allocations = [site for site in sites if site.function in ALLOCATORS]
    calls = [site for site in sites if site.function not in ALLOCATORS]
    return [f"{site.key}:1" for kind, count in ((allocations, sample // 2), (calls, sample))
            for site in kind[::len(kind) // count + 1]]


def sweep(program, run, judge, sample):
    """run(order) gives a result with a .report. judge(result, good) compares it with a clean run."""
    good = run("census")
    assert good.report.left.events == 0
    judge(good, good)

    def attempt(order):
        result = run(order)
        try:
            judge(result, good)
            result.report.check_for_leaks(good.report)
        except AssertionError as fault:
            said = [line for line in result.report.lines if "level=info" not in line][-2:]
            what = str(fault).splitlines()[0]
            return True, f"FAULT={order} {result.report.where(program)}\n    {what}\n    {said}"
        return bool(result.report.function), None

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(attempt, orders(good.report.sites, sample)))
    failed = sum(has_failed for has_failed, _ in outcomes)
    calls = sum(site.calls for site in good.report.sites)
    print(f"{failed} failures, of {calls} calls from {len(good.report.sites)} sites")
    complaints = [complaint for _, complaint in outcomes if complaint]
    if complaints:
        raise AssertionError(f"{len(complaints)} failures were handled badly:\n" + "\n".join(complaints))
    assert failed > 0.5 * len(outcomes), "the sites differ from run to run"


# Together they keep the CPUs busy, so that the host's estimates are exact.
CGROUPS = {"cgroups": {"period_seconds": 0.02,
                       "groups": [{"path": path, "cpus": "0-1", "share": 0.5}
                                  for path in ("/system.slice/a.service", "/user.slice")]}}
UNCORE = {"uncore": {"families": ["cmn-700", "dmc-620"]}}
SPE = {"spe": {"operations": [{"pc": 0x1000, "type": spe.LOAD, "total": 300}], "operations_per_second": 1e7}}

# A scenario, flags, and a slice in seconds. With --uncore, the search for new PMUs each minute allocates.
SLICE_LOADS = {
    "defaults": ({}, [], 1),
    "every series": ({}, ["--per-cpu=all", "--metric-sets=all"], 1),
    "a CPU offline": ({"offline": 1}, [], 1),
    "SPE": (SPE, ["--spe"], 1),
    "cgroups": (CGROUPS, ["--cgroups=/system.slice/*"], 1),
    "system PMUs, within a minute": ({**UNCORE, "speed": 0.5}, ["--uncore"], 0.05),
}


def allocations_of_slices(load):
    """How many more allocations the daemon makes in a long life than in a short one, and more slices."""
    scenario, flags, seconds = SLICE_LOADS[load]
    env = {"FAULT": "census", "NOTIFY_SOCKET": "/nonexistent", "WATCHDOG_USEC": "4000000"}

    def census(slices):
        with sim.Daemon({"cpus": 2, **scenario}, *flags, f"--slice={int(seconds * 1000)}ms", env=env,
                        program=paths.built("faults/pmu-exporter")) as daemon:
            for _ in range(slices):
                daemon.act(advance=1.3 * seconds)
            daemon.stop()
            sites = Report(daemon.log).sites
        return (sum(site.calls for site in sites if site.function in ALLOCATORS),
                max(site.calls for site in sites if site.function == "perf_poll"))  # one for each slice

    short, long = census(20), census(220)
    return long[0] - short[0], long[1] - short[1]
