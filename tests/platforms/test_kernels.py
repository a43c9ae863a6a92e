"""IPC, cycles and cgroups on each of Debian's kernels, against the known truth."""
import json

import pytest

from support import initrd, vm

HZ, IPC = 1e9, 1 / 8
EVENTS = "pmu_cgroup_events_total"
SCRIPT = """
    stay_on_first_cpu
    cd /sys/fs/cgroup
    usage() { for cgroup; do read -r _ used <$cgroup/cpu.stat; echo /$cgroup $used; done; }
    echo +cpu >cgroup.subtree_control
    mkdir limited ping pong here there
    echo 30000 >limited/cpu.max
    start_daemon --cgroups='/*' --cgroups.cpu-budget=100%
    scrape first
    taskset -c 1 sh -c "echo 0 >limited/cgroup.procs; while :; do :; done" & busy_loops=$!
    sleep 5; stop_busy
    cgroup-load bounce ping pong 10000
    taskset 3 cgroup-load bounce here there 10000
    sleep 2; scrape last; capture usage usage limited ping pong here there
    capture stat pmuctl stat --json -- awk 'BEGIN { while (i < 20000) i++ }'
    capture uname uname -r
    """


@pytest.fixture(scope="module", params=["6.1", *initrd.OTHER_KERNELS])
def host(request):
    return vm.run(SCRIPT, kernel=request.param, shift=3, timeout=600,
                  put={"/bin/cgroup-load": vm.compile_c("tests/support/guest/cgroup_load.c")})


def test_ipc_and_cycles(host):
    first, last = host.metrics("first"), host.metrics("last")
    seconds = last.growth(first, "pmu_exporter_read_time_seconds", events="hardware")
    assert last.growth(first, "pmu_events_total", event="cpu_cycles") / seconds == pytest.approx(
        2 * HZ, rel=0.01)
    core, = json.loads(host["stat"])["cores"]
    assert core["metrics"]["ipc"] == pytest.approx(IPC, rel=0.01)
    assert "ipc" not in core["estimated"] and "cpu_cycles" not in core["estimated"], core


def test_cgroups_agree_with_cpu_stat(host):
    last = host.metrics("last")
    if host["uname"].startswith("5.10"):
        assert last.value("pmu_cgroups_available") == 0 and "Linux 5.13" in host["daemon.log"]
        return
    cycles = last.by(EVENTS, "cgroup", event="cpu_cycles")
    used = {
        cgroup: int(microseconds) / 1e6
        for cgroup, microseconds in map(str.split, host["usage"].strip().splitlines())}
    for cgroup, seconds in used.items():
        # A task that is woken on an idle CPU gets cpu.stat time from the wake-up, before it runs.
        tolerance = 0.1 if cgroup in ("/here", "/there") else 0.03
        assert cycles[cgroup] / HZ == pytest.approx(seconds, rel=tolerance), cgroup
    assert last.value(EVENTS, cgroup="/limited", event="inst_retired") / cycles["/limited"] == pytest.approx(
        IPC, rel=0.01)
