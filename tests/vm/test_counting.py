"""The daemon on the real arm64 kernel, where the IPC and the cycles per second are known."""
import json

import pytest

from support import vm

HZ = 1e9  # cycles of each CPU in a virtual second
PMU = "armv8_pmuv3"

# Beside cycles, instructions and the spare counter, a group has room for four.
ALIASES = [f"cycles_{number}" for number in range(20)]
FIVE_GROUPS = json.dumps({
    "version": 1,
    "events": {"cpu_cycles": {"code": "0x11"}, "inst_retired": {"code": "0x08"},
               **{name: {"code": "0x11"} for name in ALIASES}},
    "metrics": {"ipc": {"formula": "inst_retired / cpu_cycles"}}})
FILES = {"/five.json": FIVE_GROUPS}


def rate(result, earlier, later, name="pmu_events_total", **labels):
    growth = result.metrics(later).growth(result.metrics(earlier), name, **labels)
    return growth / (result.times[later] - result.times[earlier])


@pytest.mark.parametrize("shift, ipc", [(1, 0.5), (2, 0.25)])
def test_ipc_under_a_busy_loop(shift, ipc):
    result = vm.run("""
        stay_on_first_cpu; busy
        start_daemon; sleep 0.3; scrape default; stop_daemon
        start_daemon --pmu-config=/five.json --slice=50ms; sleep 0.3; scrape five
        """, shift=shift, files=FILES, programs=("pmu-exporter",))
    assert result.metrics("default").value("pmu_ipc", core="neoverse-n1") == pytest.approx(ipc, rel=0.01)
    assert result.metrics("five").value("pmu_ipc") == pytest.approx(ipc, rel=0.01)
    assert result.metrics("five").value("pmu_groups") == 5


def test_cycles_are_right_while_every_cpu_is_busy():
    result = vm.run("""
        busy 0; busy 1
        start_daemon --pmu-config=/five.json; scrape first; sleep 15; scrape second
        """, shift=5, files=FILES, programs=("pmu-exporter",))
    first, second = result.metrics("first"), result.metrics("second")
    # On busy CPUs the client notes its time up to 0.2 s from the scrape's.
    seconds = second.growth(first, "pmu_exporter_read_time_seconds", events="hardware")
    assert seconds == pytest.approx(result.times["second"] - result.times["first"], abs=1)
    for event in ["cpu_cycles", *ALIASES]:
        hertz = second.growth(first, "pmu_events_total", event=event) / seconds
        assert hertz == pytest.approx(2 * HZ, rel=0.01), event


@pytest.fixture(scope="module")
def host():
    """One boot of four CPUs, through all that can happen to a daemon."""
    return vm.run("""
        cpu2=/sys/devices/system/cpu/cpu2/online
        start_daemon
        scrape start; sleep 15; scrape later; scrape page /
        capture perf perf stat -x, -e instructions awk 'BEGIN { while (i < 2000) i++ }'
        stop_daemon

        start_daemon --pmu-config=/five.json
        scrape five; sleep 15; scrape five+15; sleep 45; scrape five+60
        echo 0 >$cpu2; sleep 3; scrape offline; sleep 5; scrape still-offline
        echo 1 >$cpu2; sleep 3; scrape back; sleep 15; scrape back+15
        echo 0 >$cpu2; echo 1 >$cpu2; sleep 3; scrape blinked; sleep 15; scrape blinked+15
        sed -i 's/cycles_19/renamed/' /five.json; kill -HUP $daemon; sleep 0.1; scrape reloaded
        sleep 15; scrape reloaded+15
        stop_daemon

        perf stat -a -e r11,r11,r11,r11,r11,r11,r11,r11,r11 -o /dev/null -- sleep 1000 & rival=$!
        sleep 1; start_daemon; sleep 1; scrape shared; sleep 3; scrape shared+3; stop_daemon
        kill -KILL $rival; wait $rival

        echo 0 >$cpu2; start_daemon; scrape without; echo 1 >$cpu2; sleep 3; scrape with; stop_daemon

        echo 0x00000000410fd4f0 >/tmp/midr
        for cpu in 2 3; do
            mount --bind /tmp/midr /sys/devices/system/cpu/cpu$cpu/regs/identification/midr_el1
        done
        start_daemon; scrape mixed; stop_daemon

        chmod 1777 /tmp; capture refused su -s /bin/sh nobody -c 'pmu-exporter --path.runtime=/tmp/run'
        """, smp=4, peers=True, files=FILES, programs=("pmu-exporter",))


def test_cycles_grow_by_the_clock(host):
    assert rate(host, "start", "later", event="cpu_cycles") == pytest.approx(4 * HZ, rel=0.01)
    assert rate(host, "five", "five+15", event="cpu_cycles") == pytest.approx(4 * HZ, rel=0.01)
    assert host.metrics("later").value("pmu_counters") == 7
    assert host.metrics("later").value("pmu_hardware_available") == 1


def test_five_groups_take_turns(host):
    assert host.metrics("five+60").value("pmu_groups") == 5
    for event in ALIASES:
        assert rate(host, "five", "five+60", event=event) == pytest.approx(4 * HZ, rel=0.02), event
        counted = rate(host, "five", "five+60", "pmu_event_counted_seconds_total", event=event)
        assert counted / 4 == pytest.approx(1 / 5, abs=0.02), event


def test_metrics_without_their_events_are_absent_and_explained(host):
    metrics = host.metrics("later")
    for name in ("l1d_mpki", "l2_mpki", "llc_read_mpki"):
        assert not metrics.has(f"pmu_{name}")
        assert not metrics.has("pmu_metric_numerator_total", metric=name)
    assert not metrics.has("pmu_events_total", event="l2d_cache_refill")
    row, = [line for line in host["page"].splitlines() if ">l2_mpki<" in line]
    assert "l2d_cache_refill" in row and "does not implement" in row


def test_perf_stat_gets_the_spare_counter(host):
    count, _, event, _, running, *_ = host["perf"].strip().split(",")
    assert (event, running) == ("instructions", "100.00") and int(count) > 2000


def test_it_takes_turns_with_a_tool_that_already_fills_the_pmu(host):
    assert host.metrics("shared").value("pmu_counters") == 7
    assert rate(host, "shared", "shared+3", event="cpu_cycles") == pytest.approx(4 * HZ, rel=0.02)
    assert rate(host, "shared", "shared+3", "pmu_event_counted_seconds_total", event="cpu_cycles") < 3


def test_an_offline_cpu_stops_at_once(host):
    assert host.metrics("offline").value("pmu_cpus") == 3
    assert not host.metrics("offline").has("pmu_cpu_events_total", cpu=2)
    for event in ("cpu_cycles", "cycles_7"):
        assert rate(host, "offline", "still-offline", event=event) == pytest.approx(3 * HZ, rel=0.01)


@pytest.mark.parametrize("name", ["back", "blinked"])
def test_a_cpu_counts_again_within_three_slices(host, name):
    assert host.metrics(name).value("pmu_cpus") == 4
    assert rate(host, name, f"{name}+15", "pmu_cpu_events_total", cpu=2, event="cpu_cycles") == \
        pytest.approx(HZ, rel=0.01)
    assert rate(host, name, f"{name}+15", "pmu_event_counted_seconds_total", event="context_switches") == \
        pytest.approx(4, rel=0.01)


def test_a_cpu_that_was_offline_at_the_start_is_found(host):
    assert host.metrics("without").value("pmu_cpus") == 3
    assert host.metrics("with").has("pmu_cpu_events_total", cpu=2)
    assert not host.metrics("with").fallen(host.metrics("without"))


def test_a_reload_leaves_no_gap(host):
    assert host.metrics("reloaded+15").has("pmu_events_total", event="renamed")
    for event in ("cpu_cycles", "cycles_7"):
        assert rate(host, "blinked+15", "reloaded+15", event=event) == pytest.approx(4 * HZ, rel=0.01)


def test_no_counter_goes_down(host):
    names = ["five+60", "offline", "still-offline", "back", "back+15", "blinked", "blinked+15", "reloaded",
             "reloaded+15"]
    for position, later in enumerate(names):
        for earlier in names[:position]:
            assert not host.metrics(later).fallen(host.metrics(earlier)), (earlier, later)


def cpus_by(metrics, label):
    cpus = {}
    for sample in metrics.select("pmu_cpu_events_total", event="cpu_cycles"):
        cpus.setdefault(sample.labels[label], set()).add(int(sample.labels["cpu"]))
    return cpus


def test_two_kinds_of_core_under_one_pmu(host):
    assert cpus_by(host.metrics("mixed"), "core") == {"neoverse-n1": {0, 1}, "neoverse-v2": {2, 3}}
    assert cpus_by(host.metrics("mixed"), "pmu") == {PMU: {0, 1, 2, 3}}


def test_no_permission_names_the_sysctl_and_the_capability(host):
    assert host.statuses["refused"] == 1
    line, = [line for line in host["refused"].splitlines() if "level=error" in line]
    assert "perf_event_paranoid is 3" in line and "CAP_SYS_ADMIN" in line


def test_big_little():
    result = vm.run("start_daemon; scrape first; sleep 15; scrape second", big_little=True,
                    programs=("pmu-exporter",))
    assert cpus_by(result.metrics("second"), "pmu") == {
        "armv8_cortex_a55": {0, 1}, "armv8_cortex_a76": {2, 3}}
    for pmu in ("armv8_cortex_a55", "armv8_cortex_a76"):
        assert rate(result, "first", "second", pmu=pmu, event="cpu_cycles") == pytest.approx(2 * HZ, rel=0.01)


def test_no_pmu_falls_back_to_software_events():
    result = vm.run("start_daemon; sleep 2; scrape metrics; scrape page /", pmu=False,
                    programs=("pmu-exporter",))
    metrics = result.metrics("metrics")
    assert metrics.value("pmu_hardware_available") == 0 and not metrics.has("pmu_ipc")
    assert metrics.value("pmu_events_total", pmu="software", event="context_switches") > 0
    assert "virtual PMU" in result["page"] and "virtual PMU" in result["daemon.log"]


def test_aliases_follow_a_load_that_is_busy_a_third_of_the_time():
    result = vm.run("""
        cpu1=/sys/devices/system/cpu/cpu1/online
        start_daemon --pmu-config=/five.json
        while :; do timeout 0.1 sh -c 'while :; do :; done'; sleep 0.2; done 2>/dev/null &
        scrape first; sleep 20; scrape second
        echo 0 >$cpu1; sleep 2; scrape offline; echo 1 >$cpu1; sleep 10; scrape back
        """, shift=6, files=FILES, programs=("pmu-exporter",))
    for earlier, later in ("first", "second"), ("offline", "back"):
        cycles = rate(result, earlier, later, event="cpu_cycles")
        for event in ALIASES:
            assert rate(result, earlier, later, event=event) == pytest.approx(cycles, rel=0.01), event


def test_pmuctl_gets_counters_where_the_daemon_has_them_all():
    result = vm.run("""
        work="awk BEGIN{while(i<5000)i++}"
        start_daemon --pmu-config=/five.json --spare-counters=0
        capture root pmuctl stat --json -- $work
        sysctl -qw kernel.perf_event_paranoid=2; sleep 1
        capture user su -s /bin/sh nobody -c "pmuctl stat --json -- awk 'BEGIN{while(i<5000)i++}'"
        capture heat pmuctl heat record -o /tmp/trace -- $work
        sleep 1; scrape after
        """, files=FILES)
    root, user = (json.loads(result[name])["cores"][0]["metrics"] for name in ("root", "user"))
    assert root["ipc"] == pytest.approx(0.5, rel=0.01) and "kernel_cycles_ratio" in root
    assert user["ipc"] == pytest.approx(0.5, rel=0.05)
    assert result.statuses["heat"] == 0, result["heat"]
    assert "paused" in result["daemon.log"] and result.metrics("after").value("pmu_paused") == 0
