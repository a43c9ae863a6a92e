"""Scrapes and slices while the event loop has other work, and memory held for clients."""
import contextlib
import json
import re
import signal
import socket
import tempfile
import time
from pathlib import Path

from support import process, sim

SECONDS, SLICE, CPUS = 6, 0.2, 8


def cgroups(count):
    return {
        "period_seconds": 1,
        "groups": [{"path": f"/pods/{number:064x}", "cpus": str(number % CPUS), "share": 1 / count}
                   for number in range(count)]}


def watch(daemon, disturb):
    """The slowest scrape, and the last and the first."""
    first, slowest, end = daemon.scrape_until(
        lambda metrics: metrics.has("pmu_ipc")), 0, time.monotonic() + SECONDS
    while time.monotonic() < end:
        disturb()
        began = time.monotonic()
        daemon.get()
        slowest = max(slowest, time.monotonic() - began)
        time.sleep(0.1)
    return slowest, daemon.scrape(), first


def print_latencies(folder):
    config = folder / "large.json"
    config.write_text(table(2000))
    cases = {
        "5,000 cgroups": ({"cgroups": cgroups(5000)}, ["--cgroups=/pods/*",
                                                       "--cgroups.max=5000"], lambda _: None),
        "Reloads of 2,000 metrics": ({}, [f"--pmu-config={config}"],
                                     lambda daemon: daemon.signal(signal.SIGHUP)),
        "Probes, with 1 ms for each call": ({"call_seconds": 0.001}, ["--cpu-budget=100%"],
                                            lambda daemon: daemon.act(pinned=int(time.monotonic()) % 2 * 3))}
    print("| Under way | Slowest scrape, ms (at most 100) | Switches, of those planned |\n|---|---:|---:|")
    for title, (scenario, flags, disturb) in cases.items():
        with sim.Daemon({"cpus": CPUS, **scenario}, f"--slice={SLICE}s", *flags) as daemon:
            slowest, last, first = watch(daemon, lambda: disturb(daemon))
        # Slices are up to 25% short or long, by design.
        planned = last.growth(first, "pmu_exporter_read_time_seconds", events="hardware") / SLICE * CPUS
        switches = last.growth(first, "pmu_exporter_switches_total")
        print(f"| {title} | {1000 * slowest:.0f} | {switches / planned:.2f} |")


def table(size):
    return json.dumps({
        "version": 1, "extends": "auto", "count_unused_events": False,
        "events": {f"e{i}": {"code": 0x100 + i}
                   for i in range(size)},
        "metrics": {f"m{i}": {"formula": f"e{i} / cpu_cycles", "sets": ["extra"]}
                    for i in range(size)}})


def print_loading(folder):
    def seconds(size):
        (folder / "table.json").write_text(table(size))
        began = time.monotonic()
        for _ in range(5):
            process.pmuctl("plan", "--cpu=v2", folder / "table.json")
        return (time.monotonic() - began) / 5
    small, large = seconds(800), seconds(8000)
    print(f"\nA table of 800 metrics loads in {1000 * small:.0f} ms, and one of 8,000 in "
          f"{large / small:.1f} times as long (at most 15).")


def resident_mb(daemon):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]) / 1000


def print_stalled_clients():
    host = {"cpus": CPUS, "cgroups": cgroups(500)}
    with sim.Daemon(host, "--cgroups=/pods/*", "--cgroups.detail=all") as daemon, \
            contextlib.ExitStack() as stack:
        daemon.scrape_until(lambda metrics: metrics.has("pmu_cgroup_metric_numerator_total"))
        before = resident_mb(daemon)
        for _ in range(200):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
            client.connect(("127.0.0.1", daemon.port))
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
            time.sleep(0.07)
        status = daemon.get().status
        added = resident_mb(daemon) - before
    print(f"\nWith 500 cgroups in full detail, 200 clients that stop reading add {added:.0f} MB to the peak "
          f"(at most 32), and another scrape gets {status}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print_latencies(Path(name))
        print_loading(Path(name))
    print_stalled_clients()
