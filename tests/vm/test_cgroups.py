"""Counts by cgroup on the real arm64 kernel, against its own cpu.stat."""
import json

import pytest

from support import process, vm

HZ = 1e9
EVENTS = "pmu_cgroup_events_total"

# Five groups. Only one holds stall_backend, which is cycles here: so its estimate has a known truth.
FILES = {"/five.json": json.dumps({
    "version": 1,
    "events": {"cpu_cycles": {"code": "0x11"}, "inst_retired": {"code": "0x08"},
               **{name: {"code": "0x11"} for name in ["stall_backend", *(f"c{i}" for i in range(19))]}}})}

HELPERS = """
    stay_on_first_cpu
    cd /sys/fs/cgroup
    spin() {
        taskset -c $2 sh -c "echo 0 >$1/cgroup.procs; while :; do :; done" &
        busy_loops="$busy_loops $!"
    }
    # With no new process, so that the clock and the figures are of one moment.
    usage() {
        read -r uptime _ </proc/uptime
        for cgroup; do read -r _ used <$cgroup/cpu.stat; echo $cgroup $used $uptime; done
    }
    """


def usage(result, section):
    """{cgroup: (CPU seconds, uptime)}"""
    return {f"/{name}": (int(used) / 1e6, float(uptime))
            for name, used, uptime in map(str.split, result[section].strip().splitlines())}


@pytest.fixture(scope="module")
def busy():
    return vm.run(HELPERS + """
        echo +cpu >cgroup.subtree_control
        mkdir small large alone
        echo 20000 >small/cpu.max; echo 60000 >large/cpu.max
        start_daemon --pmu-config=/five.json --cgroups='/*' --slice=500ms
        spin small 1; spin large 1; spin alone 2
        sleep 3; scrape first; capture first.usage usage small large alone
        sleep 20; scrape second; capture second.usage usage small large alone
        """, smp=3, shift=5, files=FILES, programs=("pmu-exporter",))


@pytest.mark.parametrize("cgroup, share", [("/small", 0.2), ("/large", 0.6), ("/alone", 1)])
def test_cycles_follow_cpu_time_at_the_known_ipc(busy, cgroup, share):
    first, second = busy.metrics("first"), busy.metrics("second")
    (used, then), (used_later, now) = usage(busy, "first.usage")[cgroup], usage(busy, "second.usage")[cgroup]
    true_share = (used_later - used) / (now - then)
    seconds = second.growth(first, "pmu_exporter_read_time_seconds", events="hardware")
    cycles, instructions, estimate = (second.growth(first, EVENTS, cgroup=cgroup, event=event)
                                      for event in ("cpu_cycles", "inst_retired", "stall_backend"))
    assert true_share == pytest.approx(share, rel=0.2)
    assert cycles / seconds / HZ == pytest.approx(true_share, rel=0.03)
    assert instructions / cycles == pytest.approx(1 / 32, rel=0.01)
    assert estimate == pytest.approx(cycles, rel=0.1)


def test_host_totals_stay_right(busy):
    first, second = busy.metrics("first"), busy.metrics("second")
    seconds = second.growth(first, "pmu_exporter_read_time_seconds", events="hardware")
    assert second.value("pmu_groups", pmu="armv8_pmuv3") == 5
    for event, total in second.by("pmu_events_total", "event", pmu="armv8_pmuv3").items():
        growth = total - first.value("pmu_events_total", event=event)
        truth = 3 * HZ / (32 if event == "inst_retired" else 1)
        assert growth / seconds == pytest.approx(truth, rel=0.01), event


@pytest.fixture(scope="module")
def host():
    return vm.run(HELPERS + r"""
        descriptors() { ls -l /proc/$daemon/fd | grep -c perf_event; }
        burst() { sh -c "echo 0 >$1/cgroup.procs; usleep 1000; seq 30000 >/dev/null"; }
        mkdir ping pong
        start_daemon --cgroups='/*' --cgroups.cpu-budget=100%
        cgroup-load bounce ping pong 10; scrape dormant
        echo +pids >cgroup.subtree_control
        sleep 1; scrape two; capture two.fds descriptors

        cgroup-load bounce ping pong 10000
        sleep 1; scrape bounced; capture bounced.usage usage ping pong

        mkdir jobs
        for job in 1 2 3; do mkdir jobs/$job; burst jobs/$job; rmdir jobs/$job; done
        mkdir 'a"b\x2dc.service' "$(printf 'x\377')" 'x%FF' 'é'
        sleep 1; scrape new; sleep 4; scrape odd; capture odd.usage usage jobs
        rmdir jobs a\"* x* é

        seq 498 | xargs mkdir
        sleep 1; scrape many; capture many.fds descriptors
        seq 498 | xargs rmdir

        cpu1=/sys/devices/system/cpu/cpu1/online
        echo 0 >$cpu1; sleep 3; scrape offline; echo 1 >$cpu1; sleep 3
        taskset -c 1 cgroup-load bounce ping pong 1200
        sleep 3; scrape back; capture back.usage usage ping pong; capture back.fds descriptors
        """, put={"/bin/cgroup-load": vm.compile_c("tests/support/guest/cgroup_load.c")},
                  programs=("pmu-exporter",))


def seconds_of(host, section):
    """From instructions, since QEMU counts cycles on an idle CPU too."""
    instructions = host.metrics(section).by(EVENTS, "cgroup", event="inst_retired")
    return {cgroup: 2 * count / HZ for cgroup, count in instructions.items()}


def test_no_zeros_are_served_while_the_kernel_tells_no_cgroups_apart(host):
    assert host.metrics("dormant").value("pmu_cgroups_available") == 0
    assert not host.metrics("dormant").has(EVENTS)
    assert "subtree_control" in host["daemon.log"]
    assert host.metrics("two").value("pmu_cgroups_available") == 1


def test_fast_switches_are_all_charged(host):
    metrics, charged = host.metrics("bounced"), seconds_of(host, "bounced")
    assert metrics.value("pmu_exporter_cgroup_switches_total") > 20000  # the ring holds an eighth of that
    assert metrics.value("pmu_exporter_cgroup_lost_samples_total") == 0
    for cgroup, (used, _) in usage(host, "bounced.usage").items():
        assert charged[cgroup] == pytest.approx(used, rel=0.1)


def test_a_cpu_is_counted_again_after_hotplug(host):
    assert host.metrics("offline").value("pmu_cgroup_cpus") == 1
    used = usage(host, "back.usage")["/pong"][0] - usage(host, "bounced.usage")["/pong"][0]
    charged = seconds_of(host, "back")["/pong"] - seconds_of(host, "bounced")["/pong"]
    assert charged == pytest.approx(used, rel=0.2)


def test_children_that_are_soon_gone_count_for_their_parent(host):
    assert seconds_of(host, "new")["/jobs"] == 0
    assert seconds_of(host, "odd")["/jobs"] == pytest.approx(usage(host, "odd.usage")["/jobs"][0], rel=0.15)


def test_any_name_gives_a_valid_scrape(host):
    odd = {'/a"b\\x2dc.service', "/x%FF", "/x%25FF", "/é"}
    assert set(seconds_of(host, "odd")) == {"/ping", "/pong", "/jobs", "ended", *odd}
    process.run("promtool", "check", "metrics", input=host["odd"])


def test_five_hundred_cgroups_add_no_descriptor_and_no_group(host):
    two, many, back = map(host.metrics, ("two", "many", "back"))
    assert [len(seconds_of(host, section).keys() - {"ended"}) for section in ("two", "many")] == [2, 500]
    assert int(host["two.fds"]) == int(host["many.fds"]) == int(host["back.fds"]) > 0
    assert two.value("pmu_groups") == many.value("pmu_groups")
    assert set(back.series) == set(two.series)


def test_past_the_budget_a_sample_of_the_switches_stands_for_all():
    result = vm.run(HELPERS + """
        mkdir ping pong; echo +pids >cgroup.subtree_control
        start_daemon --cgroups='/*' --slice=200ms
        taskset -c 1 cgroup-load bounce ping pong 20000
        sleep 1; scrape last; capture usage usage ping pong
        """, shift=5, put={"/bin/cgroup-load": vm.compile_c("tests/support/guest/cgroup_load.c")},
                    programs=("pmu-exporter",))
    metrics = result.metrics("last")
    assert metrics.value("pmu_exporter_cgroup_switches_total") < 10000  # of 40,000
    assert metrics.value("pmu_exporter_cgroup_extrapolated_seconds_total") > 1
    for cgroup, (used, _) in usage(result, "usage").items():
        assert metrics.value(EVENTS, cgroup=cgroup, event="cpu_cycles") / HZ == pytest.approx(used, rel=0.1)
