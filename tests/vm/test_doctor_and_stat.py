"""pmuctl doctor and pmuctl stat on the real arm64 kernel, in boots that they share."""
import json
import re

import pytest

from support import vm
from support.doctor import Checkup

MILLION = 1e6
TURNS_ERROR = 0.06  # the start is in the kernel, and may fill one of a group's sixteen or more turns

# Four groups of seven, or five beside the daemon's spare counter.
ALIASES = [f"inst_{number}" for number in range(19)]
FEW_ALIASES = ALIASES[:10]  # three groups for the daemon, and two runs of perf
USER_EVENT = json.dumps({"version": 1, "extends": "auto",
                         "events": {"user": {"code": "0x08", "mode": "user"}}})

FUNCTIONS = r"""
doctor() { local name="$1"; shift; capture "$name" "$@" /bin/pmuctl doctor --json; }
stat() { local name="$1"; shift; capture "$name" pmuctl stat --json "$@"; }
has_events() { [ "$(ls -l /proc/$1/fd | grep -c perf_event)" -ge "$2" ]; }
"""

# Each CPU counts the instructions of the whole machine, so exact counts need a machine of one.
ONE_CPU = FUNCTIONS + r"""
pin() { perf stat -a -e "$1" -o /dev/null -- sleep 1000 & pinner=$!; retry has_events $pinner $2; sleep 0.5; }
unpin() { kill -KILL $pinner; wait $pinner; }

doctor healthy
capture healthy.txt pmuctl doctor
doctor refused as-a-user
capture refused.stat as-a-user /bin/pmuctl stat -- echo ran
pin r08:D,r08:D,r08:D 3
doctor some-pinned
stat beside-pinned -- known-work alone 1 10
unpin
pin r11:D,r08:D,r08:D,r08:D,r08:D,r08:D,r08:D 7
doctor all-pinned
stat no-counters -- known-work alone 1 10
unpin

capture perf perf stat -x, -e instructions known-work alone 1 60
stat plain -- known-work alone 1 60
stat threads --pmu-config=/user.json -- known-work threads 4 5
stat children --pmu-config=/user.json -- sh -c 'known-work children 3 4; known-work alone 1 8'
stat multiplexed --pmu-config=/many.json -- known-work threads 2 40
stat short --pmu-config=/many.json -- known-work alone 1 8

mkfifo /tmp/go
sh -c 'sh -c "read line </tmp/go; known-work threads 2 10"; :' & family=$!
sleep 0.1
pmuctl stat --json --pmu-config=/user.json --pid $family -o /tmp/attached & counter=$!
sleep 1; echo >/tmp/go; wait $family; wait $counter
capture attached cat /tmp/attached

echo 2 >/proc/sys/kernel/perf_event_paranoid
capture user-only as-a-user /bin/pmuctl stat --json -- known-work alone 1 10
capture not-mine as-a-user /bin/pmuctl stat --pid 1 --duration 1s
cp /bin/known-work /bin/set-id; chmod 4755 /bin/set-id
capture set-id as-a-user /bin/pmuctl stat --json -- set-id alone 1 10

start_daemon --pmu-config=/many.json
sleep 6
scrape before
doctor daemon
doctor daemon-user as-a-user
stat beside -- known-work alone 1 60
stat beside-short -- known-work alone 1 5
sleep 6
scrape after
capture exclusive pmuctl exclusive -- pmuctl stat --json -- known-work alone 1 5
"""

COMPARISON = """
start_daemon
capture compared pmuctl doctor --compare-with-perf --json --pmu-config=/few.json --duration=200ms
sleep 2
scrape resumed
"""

# CPU 3 is made a kind of its own, under the PMU that it shares with CPU 2.
BIG_LITTLE = FUNCTIONS + r"""
doctor unknown
echo 0x00000000410fd4f0 >/tmp/midr
both='taskset -c $0 known-work alone 1 $1; taskset -c $2 known-work alone 1 $3'
stat both --pmu-config=/user.json -- sh -c "$both" 0 10 2 30
capture multiplexed taskset -c 0 pmuctl stat --json --pmu-config=/many.json -- sh -c "$both" 0 65 2 100
capture brief taskset -c 2 pmuctl stat --json -- true
mount --bind /tmp/midr /sys/devices/system/cpu/cpu3/regs/identification/midr_el1
stat shared --pmu-config=/user.json -- sh -c "$both" 2 10 3 30
"""


def config(aliases):
    return json.dumps({
        "version": 1,
        "events": {"cpu_cycles": {"code": "0x11"}, "inst_retired": {"code": "0x08"},
                   **{name: {"code": "0x08", "mode": "user"} for name in aliases}},
        "metrics": {"ipc": {"formula": "inst_retired / cpu_cycles"}}})


def run(script, shift=2, **options):
    programs = {"/bin/as-a-user": "tests/vm/as_a_user.c", "/bin/known-work": "tests/vm/known_work.c"}
    files = {"/many.json": config(ALIASES), "/few.json": config(FEW_ALIASES), "/user.json": USER_EVENT}
    return vm.run(script, files=files, shift=shift,
                  put={path: vm.compile_c(source) for path, source in programs.items()}, **options)


@pytest.fixture(scope="module")
def host():
    return run(ONE_CPU, smp=1, peers=True)


@pytest.fixture(scope="module")
def big_little():
    return run(BIG_LITTLE, big_little=True, midr=0x410fd990, programs=("pmuctl",))


@pytest.fixture(scope="module")
def no_pmu():
    return run(FUNCTIONS + "doctor doctor; stat stat -- sh -c 'exit 3'", pmu=False, programs=("pmuctl",))


def checkup(result, name):
    return Checkup(result[name], result.statuses[name])


def counted(result, name):
    """The whole result, and its one core."""
    document = json.loads(result[name])
    core, = document["cores"]
    return document, core


def test_doctor_on_a_healthy_host(host):
    healthy = checkup(host, "healthy")
    assert healthy.status == 0 and healthy.troubled() == {"events"}  # QEMU has four
    healthy.says("machine", "ok", "a virtual machine")
    healthy.says("core", "ok", "0x414fd0c1", "table neoverse-n1")
    healthy.says("counters", "ok", "7 of 7")
    healthy.says("events", "warning", "l2_mpki: needs l2d_cache_refill (0x17)")
    healthy.says("measurement", "ok", "IPC 0.25")
    assert healthy.says("user-access", "note", "kernel.perf_user_access=1")["path"] == "read"
    assert not healthy.all("sharing")
    assert host["healthy.txt"].strip().endswith("Hardware events can be counted.")


def test_doctor_without_permission(host):
    refused = checkup(host, "refused")
    assert refused.status == 1
    refused.says("permissions", "failure", "perf_event_paranoid is 3", "CAP_SYS_ADMIN")
    refused.says("core", "ok", "neoverse-n1")


def test_doctor_without_a_pmu(no_pmu):
    found = checkup(no_pmu, "doctor")
    assert found.status == 1 and found.troubled() == {"pmu"}
    found.says("pmu", "failure", "Turn on its virtual PMU")


def test_doctor_on_an_unknown_core(big_little):
    unknown = checkup(big_little, "unknown")
    assert unknown.status == 0
    little, big = unknown.all("core")
    assert little == big and big["status"] == "warning" and "--pmu-config" in big["fix"]
    assert "0x410fd990" in big["text"] and "table armv8" in big["text"]
    unknown.says("measurement", "ok", "CPU 0")
    unknown.says("measurement", "ok", "CPU 2")


def test_doctor_with_counters_held_by_a_pinned_user(host):
    some, every = checkup(host, "some-pinned"), checkup(host, "all-pinned")
    assert (some.status, every.status) == (0, 1)
    some.says("counters", "warning", "4 of 7", "a pinned user holds 3", "perf (process")
    every.says("counters", "failure", "0 of 7", "perf (process")


@pytest.mark.parametrize("name", ["daemon", "daemon-user"])
def test_doctor_tells_the_daemon_from_a_pinned_user(host, name):
    found = checkup(host, name)
    assert found.status == 0
    assert found.troubled() == {"events"} | ({"permissions"} if "user" in name else set())
    found.says("counters", "ok", "7 of 7")
    found.says("sharing", "note", "pmu-exporter is running", "pmuctl exclusive")
    found.says("measurement", "ok", "IPC 0.25")


def test_neither_disturbs_the_daemon(host):
    before, after = host.metrics("before"), host.metrics("after")
    seconds = host.times["after"] - host.times["before"]
    cycles = after.growth(before, "pmu_events_total", event="cpu_cycles")
    assert cycles / seconds == pytest.approx(1e9, rel=0.01)
    assert after.value("pmu_counters") == 7 and after.value("pmu_groups") == 5


def test_the_sampler_agrees_with_perf():
    host = run(COMPARISON, shift=4, smp=1, peers=True)  # a slow core, since the load runs for seconds
    comparison = json.loads(host["compared"][host["compared"].index("{"):])
    core, = comparison["cores"]
    assert (host.statuses["compared"], comparison["verdict"], core["groups"]) == (0, "pass", 3)
    events = {event["event"]: event for event in core["events"]}
    assert set(events) == {"cpu_cycles", "inst_retired", *FEW_ALIASES}
    for name, truth in (("cpu_cycles", 1e9), ("inst_retired", 1e9 / 2**4)):
        for column in ("perf_before", "ours", "perf_after"):
            assert events[name][column] == pytest.approx(truth, rel=0.01)
    assert all(abs(event["difference"]) < 0.005 for event in events.values()), events
    assert host.metrics("resumed").value("pmu_paused") == 0


def test_stat_agrees_with_perf_and_finds_the_ipc(host):
    _, core = counted(host, "plain")
    assert core["events"]["inst_retired"] == pytest.approx(int(host["perf"].split(",")[0]), rel=0.01)
    assert core["metrics"]["ipc"] == pytest.approx(0.25, rel=0.01)
    assert not core["estimated"]


@pytest.mark.parametrize("name", ["threads", "children", "attached"])
def test_stat_follows_threads_and_children(host, name):
    document, core = counted(host, name)
    assert 20 * MILLION < core["events"]["user"] < 20.5 * MILLION  # with the loaders and the shells
    assert not core["estimated"] and not document["notes"]


def test_stat_scales_groups_that_take_turns(host):
    _, core = counted(host, "multiplexed")
    partly_counted = {name for name, coverage in core["estimated"].items() if coverage < 0.99}
    assert core["groups"] == 4 and partly_counted == set(ALIASES)
    for name in ALIASES:
        assert core["events"][name] == pytest.approx(80 * MILLION, rel=TURNS_ERROR)
        assert core["estimated"][name] == pytest.approx(1 / 4, abs=0.05)


def test_stat_withholds_what_a_short_command_cannot_show(host):
    document, core = counted(host, "short")
    assert set(core["events"]) == {"cpu_cycles", "inst_retired"}
    assert core["metrics"]["ipc"] == pytest.approx(0.25, rel=0.01)
    assert {core["absent"][name] for name in ALIASES} == {"the run was too short"}
    assert "needs 160 ms" in document["notes"][0]


def test_stat_as_a_user(host):
    document, core = counted(host, "user-only")
    assert document["user_only"] and "Only user time" in document["notes"][0]
    assert core["events"]["inst_retired"] == pytest.approx(10 * MILLION, rel=0.01)
    assert "only user time" in core["absent"]["kernel_cycles_ratio"]
    assert "context_switches" in document["software"]["absent"]
    assert host.statuses["refused.stat"] == 1 and "ran" not in host["refused.stat"].split()
    assert "perf_event_paranoid is 3" in host["refused.stat"]
    assert host.statuses["not-mine"] == 1 and "process 1 may not be counted" in host["not-mine"]
    assert "set-user-ID" in " ".join(json.loads(host["set-id"])["notes"])


def test_stat_beside_the_daemon(host):
    document, core = counted(host, "beside")
    assert core["events"]["inst_retired"] == pytest.approx(int(host["perf"].split(",")[0]), rel=0.02)
    assert core["metrics"] == {"ipc": pytest.approx(0.25, rel=0.02)} and core["split"] == ["ipc"]
    assert re.search("holds [56] of 7 counters.*pmuctl exclusive", document["notes"][0])
    short = counted(host, "beside-short")[1]  # counted whole if it meets a small group of the daemon's
    assert not short["estimated"] and short["metrics"] in ({}, {"ipc": pytest.approx(0.25, rel=0.02)})
    document, core = counted(host, "exclusive")
    assert "kernel_cycles_ratio" in core["metrics"] and not core["estimated"] and not document["notes"]


def test_stat_beside_a_pinned_user(host):
    _, core = counted(host, "beside-pinned")
    assert core["metrics"]["ipc"] == pytest.approx(0.25, rel=0.01)
    document, core = counted(host, "no-counters")
    assert not core["events"] and not core["metrics"] and "0 of 7 counters are free" in document["notes"][0]


def by(result, name, key):
    return {core[key]: core for core in json.loads(result[name])["cores"]}


def test_stat_keeps_big_and_little_cores_apart(big_little):
    """The bounds are wider than on one CPU: each also counts what the others run meanwhile."""
    cores = by(big_little, "both", "pmu")
    for pmu, millions in (("armv8_cortex_a55", 10), ("armv8_cortex_a76", 30)):
        assert millions * MILLION < cores[pmu]["events"]["user"] < (millions + 1.5) * MILLION
    cores = by(big_little, "multiplexed", "pmu")
    for pmu, millions in (("armv8_cortex_a55", 65), ("armv8_cortex_a76", 100)):
        for name in ALIASES:
            assert cores[pmu]["events"][name] == pytest.approx(millions * MILLION, rel=TURNS_ERROR)
    _, core = counted(big_little, "brief")
    assert core["pmu"] == "armv8_cortex_a76" and core["metrics"]["ipc"] == pytest.approx(0.25, rel=0.01)


def test_stat_keeps_two_kinds_of_core_under_one_pmu_apart(big_little):
    assert 30 * MILLION < by(big_little, "shared", "core")["neoverse-v2"]["events"]["user"] < 31.5 * MILLION
    on_cpu_2, = [core for core in json.loads(big_little["shared"])["cores"]
                 if (core["pmu"], core["core"]) == ("armv8_cortex_a76", "0x41-0xd99")]
    assert 10 * MILLION < on_cpu_2["events"]["user"] < 11.5 * MILLION


def test_stat_without_a_pmu_gives_software_events(no_pmu):
    document = json.loads(no_pmu["stat"])
    assert no_pmu.statuses["stat"] == 3 and not document["cores"]
    assert document["software"]["events"]["page_faults"] > 0 and "virtual PMU" in document["notes"][0]
