"""stat --repeat, stat --cgroup, record and compare on the arm64 kernel, where an instruction takes 2 ns."""
import json

import pytest

from support import vm


@pytest.fixture(scope="module")
def guest():
    return vm.run("""
        loop() { pmuctl stat --repeat 6 --json -o $1.json -- known-work alone 1 $2
                 pmuctl record -o $1.pmu -- known-work alone 1 $((10 * $2)) 2>/dev/null; }
        loop a 33; loop again 33; loop longer 34
        for kind in json pmu; do for name in again longer; do
            capture $name.$kind sh -c \\
                "pmuctl compare a.$kind $name.$kind --json --fail-if 'inst_retired>+2%' 2>/dev/null"
        done; done

        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir job; echo 40000 >job/cpu.max
        start_daemon
        sh -c 'echo 0 >job/cgroup.procs; while :; do :; done' &
        busy; sleep 0.5
        capture cgroup pmuctl stat --cgroup /job --duration 1s --json
        """, smp=1, put={"/bin/known-work": vm.compile_c("tests/vm/known_work.c")})


@pytest.mark.parametrize("kind", ["json", "pmu"])
def test_a_loop_that_is_three_percent_longer_is_found(guest, kind):
    found = json.loads(guest[f"longer.{kind}"])
    print(found["summary"], found["events"]["inst_retired"])
    for event in ("cpu_cycles", "inst_retired"):
        assert found["events"][event]["verdict"] == "higher"
        assert found["events"][event]["change"] == pytest.approx(1 / 33, abs=0.005)
    assert (found["cause"], guest.statuses[f"longer.{kind}"]) == ("instructions", 1)


@pytest.mark.parametrize("kind", ["json", "pmu"])
def test_the_same_loop_is_the_same(guest, kind):
    found = json.loads(guest[f"again.{kind}"])
    assert [entry["verdict"] for entry in (found["metrics"]["ipc"], found["events"]["cpu_cycles"],
                                           found["events"]["inst_retired"])] == ["same"] * 3
    assert guest.statuses[f"again.{kind}"] == 0


def test_a_cgroup_is_counted_apart_from_its_neighbour(guest):
    result = json.loads(guest["cgroup"])
    core, = result["cores"]
    assert core["events"]["cpu_cycles"] == pytest.approx(0.4e9 * result["elapsed_seconds"], rel=0.1)
    assert core["cpu_seconds"] == pytest.approx(core["events"]["cpu_cycles"] / 1e9, rel=0.02)
    assert core["metrics"]["ipc"] == pytest.approx(0.5, rel=0.01)
