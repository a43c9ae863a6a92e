"""`profile record` and `profile report` beside perf, on this machine's CPU clock."""
import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

from support import paths, process, profiles

RUNS, SAMPLES, LOOK_BACK_SECONDS = 5, 1_000_000, 130
PERF_RECORD = ("perf", "record", "-q", "-N", "-g", "-e", "cpu-clock")
OUR_RECORD = (paths.pmuctl(), "profile", "record", "-e", "cpu-clock")


def cost(*command):
    """Seconds of CPU, and of the clock."""
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = used(), time.monotonic()
    process.run(*command, timeout=900, errors="replace")
    return used() - before, time.monotonic() - start


def bench_recording(folder, loop):
    """The recorders attach to the program, so that their own time can be told from its time."""
    print("| Recording a C++ program for 5 s | `profile record` | `perf record -g` |\n|---|---:|---:|")
    with process.Process(*loop) as work:
        for rate in (99, 999):
            costs = [statistics.median(cost(*tool, "-F", rate, "-p", work.pid, "-o", folder / "out", "--",
                                            "sleep", 5)[0]
                                       for _ in range(3)) for tool in (OUR_RECORD, PERF_RECORD)]
            print(f"| CPU time at {rate} Hz | {costs[0]:.2f} s | {costs[1]:.2f} s |")


def bench_report(folder, loop):
    rate = min(25_000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    seconds = SAMPLES / rate / 2 * 1.02
    work = ("timeout", seconds, "sh", "-c", '"$@" & "$@"', "sh", *loop)
    for tool, name in ((OUR_RECORD, "ours"), (PERF_RECORD, "perf")):
        process.run(*tool, "-F", rate, "-o", folder / name, "--", *work, status=None)
    ours = min(cost(paths.pmuctl(), "profile", "report", folder / "ours")[1] for _ in range(RUNS))
    page = min(cost(paths.pmuctl(), "profile", "report", folder / "ours", "-o", folder / "page")[1]
               for _ in range(RUNS))
    perf = cost("perf", "report", "--stdio", "--no-inline", "-i", folder / "perf")[1]
    flat = cost("perf", "report", "--stdio", "--no-inline", "-g", "none", "-i", folder / "perf")[1]
    print(f"\n{profiles.report(folder / 'ours')['samples']:,} samples: `profile report` {ours:.2f} s, its "
          "flame graph "
          f"{page:.2f} s, `perf report` {perf:.1f} s, and with `-g none` {flat:.1f} s. The files take "
          f"{(folder / 'ours').stat().st_size / 1e6:.1f} and {(folder / 'perf').stat().st_size / 1e6:.0f} "
          "MB.")


def bench_look_back(folder, loop):
    """With the unit's flags. The second CPU starts programs without a pause."""
    cpus = len(os.sched_getaffinity(0))
    with process.Process(*loop), process.Process("sh", "-c", "while :; do sort /etc/passwd; done >/dev/null"):
        cpu, seconds = cost("/usr/bin/time", "-f%M", "-o", folder / "kib", paths.pmuctl(), "profile",
                            "record", "--all",
                            "--rotate=1m", "-d", LOOK_BACK_SECONDS, "-o", folder / "minutes")
    size = min((folder / "minutes").iterdir()).stat().st_size
    print(f"\nThe look-back unit takes {cpu / seconds / cpus:.2%} of {cpus} busy CPUs, with its start, and "
          f"{int((folder / 'kib').read_text()) / 1024:.0f} MiB. A minute takes {size / 1e3:.0f} kB.")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process.run("g++", "-O2", "-g", "-fno-omit-frame-pointer", "-DROUNDS=1000000",
                    profiles.FIXTURES / "words.cc",
                    "-o", folder / "words")
        for bench in (bench_recording, bench_report, bench_look_back):
            bench(folder, [folder / "words"])


if __name__ == "__main__":
    main()
