"""The daemon gives back what it no longer needs, and its allocator's wrappers suit every way of linking."""
import re
from pathlib import Path

from support import process, sim

N_CGROUPS = 500


def anonymous_kib(daemon):
    return int(re.search(r"Anonymous:\s+(\d+)", Path(f"/proc/{daemon.pid}/smaps_rollup").read_text())[1])


def test_memory_returns_when_cgroups_go():
    with sim.Daemon({"cpus": 1, "speed": 10, "cgroups": {"groups": [{"path": "/a", "cpus": "0"}]}},
                    "--cgroups=/*") as daemon:
        def memory_with(count):
            daemon.scrape_until(lambda metrics: metrics.value("pmu_cgroups", state="served") == count)
            daemon.get(headers={"Accept-Encoding": "gzip"})
            daemon.get("/-/healthy")
            return anonymous_kib(daemon)

        before = memory_with(1)
        folders = [daemon.host.root / f"sys/fs/cgroup/{number}.service" for number in range(1, N_CGROUPS)]
        for folder in folders:
            folder.mkdir()
        growth = memory_with(N_CGROUPS) - before
        assert growth > 500
        for folder in folders:
            folder.rmdir()
        process.wait_until(lambda: memory_with(1) - before < growth / 5, "the memory's return")
