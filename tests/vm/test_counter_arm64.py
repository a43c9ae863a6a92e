"""pmu_counter.h on the real arm64 kernel. The truth is a loop of known length, at 2**shift cycles a step."""
import errno
import re
import signal

import pytest

from support import counter, paths, vm
from support.counter import ALLOW_DIRECT, OWN_SIGILL, PATH_FLAGS, seen

SHIFT = 5
BOTH = "inst_retired,cpu_cycles"
WRAPS = "3000 100000"  # 3e8 instructions are 2.2 * 2**32 cycles
REFUSED = {
    "unknown": ("no_such_event", errno.ENOENT, "has no event 'no_such_event'"),
    "absent": ("l1d_cache", errno.ENOENT, "has no event 'l1d_cache'"),
    "absent_code": ("inst_retired,0x04", errno.ENOENT, "has no event '0x04'"),
    "wide_code": ("0x10008", errno.ENOENT, "has no event '0x10008'"),
    "too_many": (",".join(["inst_retired"] * 7), errno.ENOSPC, "no counter left for event 7"),
    "path": ("../type", errno.EINVAL, "event 1 is neither"),
    "empty": ("inst_retired,", errno.EINVAL, "event 2 is neither"),
}
both_paths = pytest.mark.parametrize("path", PATH_FLAGS)


def on_both_paths(name, arguments):
    return "".join(f"capture {name}_{path} probe {name} {flags} {arguments}\n"
                   for path, flags in PATH_FLAGS.items())


@pytest.fixture(scope="module")
def one_cpu():
    script = f"""
        capture off measure_loop
        {ALLOW_DIRECT}
        capture example measure_loop
        {on_both_paths("count", f"{BOTH} {WRAPS}")}
        {on_both_paths("rival", f"{BOTH} 200 100000")}
        {on_both_paths("multiplex", f"{BOTH} 200 100000")}
        {on_both_paths("fork", f"{BOTH} 10 100000")}
        {on_both_paths("thread", "inst_retired 1 2000000")}
        {on_both_paths("lost", BOTH)}
        capture spellings probe count 0 INST_RETIRED,instructions,0x08,r8,8,0X0008,Cycles 10 100000
        capture toggle probe toggle 0 inst_retired 500 2
        capture own_handler probe toggle {OWN_SIGILL} inst_retired 5000 2
        capture reopen probe reopen 0 8,8,8,8
        capture handled probe handled 0 cpu_cycles
        capture blocked probe blocked 0 cpu_cycles
        capture illegal probe illegal 0 cpu_cycles
        capture bad_flags probe open 8 cpu_cycles
        capture paranoid_3 su nobody -s /bin/sh -c 'probe open 0 cpu_cycles'
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        capture paranoid_2 su nobody -s /bin/sh -c 'probe open 0 cpu_cycles'
        capture paranoid_kernel su nobody -s /bin/sh -c 'probe open 1 cpu_cycles'
    """
    script += "".join(f"capture {name} probe open 0 {events}\n" for name, (events, _, _) in REFUSED.items())
    script += f"""
        export BETWEEN='echo 0 > /proc/sys/kernel/perf_user_access'
        capture revoked probe between 0 {BOTH} 10 100000
    """
    return counter.run(script, smp=1, shift=SHIFT)


@pytest.fixture(scope="module")
def two_cpus():
    return counter.run(f"""
        {ALLOW_DIRECT}
        {on_both_paths("move", f"{BOTH} 500 400000")}
    """, smp=2)


@pytest.fixture(scope="module")
def big_little():
    return counter.run(f"""
        {ALLOW_DIRECT}
        {on_both_paths("move", f"{BOTH} 500 400000")}
        {on_both_paths("lost", BOTH)}
        echo 0 > /tmp/cpus
        mount --bind /tmp/cpus /sys/bus/event_source/devices/armv8_cortex_a55/cpus
        capture uncovered probe open 0 cpu_cycles
    """, big_little=True)


@pytest.fixture(scope="module", params=[False, True], ids=["one_pmu", "big_little"])
def races(request):
    """In real time, where the guest's CPUs run side by side. The probe reads with no pause."""
    return counter.run(f"""
        {ALLOW_DIRECT}
        capture shove probe shove 0 cpu_cycles 40 2
        capture toggle probe toggle 0 cpu_cycles 40 2
    """, shift=None, big_little=request.param)


def assert_counts(got, instructions, shift, path):
    assert (got["path"], got["final_path"]) == (path, path)
    assert got["count0"] == pytest.approx(instructions, rel=0.01)
    assert got["count1"] == pytest.approx(instructions << shift, rel=0.01)
    assert got["least"] >= 99_000, "a step between two reads was short or negative"


@pytest.mark.parametrize("label", ["direct", "read()"])
def test_a_known_loop_reads_its_length_plus_the_documented_constant(one_cpu, label):
    manual = (paths.ROOT / "docs/user-counters.md").read_text()
    constant = int(re.search(rf"^\| `{re.escape(label)}` \| N \+ (\d+) \|", manual, re.M)[1])
    counted = re.search(rf"{re.escape(label)}: (\d+) inst_retired in a loop of 10000 ", one_cpu["example"])
    assert int(counted[1]) == pytest.approx(10000 + constant, abs=5)  # compilers differ


@both_paths
def test_counts_pass_32_bits(one_cpu, path):
    got = seen(one_cpu, f"count_{path}")
    assert_counts(got, 300_000_000, SHIFT, path)
    assert got["count1"] > 2 * 2**32
    assert got["most"] == pytest.approx(100_000 << SHIFT, rel=0.01)


@both_paths
def test_a_busy_thread_on_the_same_cpu_is_not_counted(one_cpu, path):
    got = seen(one_cpu, f"rival_{path}")
    assert got["actions"] > 100
    assert_counts(got, 20_000_000, SHIFT, path)


@both_paths
def test_counts_are_exact_while_others_are_multiplexed(one_cpu, path):
    assert_counts(seen(one_cpu, f"multiplex_{path}"), 20_000_000, SHIFT, path)


@both_paths
@pytest.mark.parametrize("machine", ["two_cpus", "big_little"])
def test_counts_follow_a_thread_that_is_moved(request, machine, path):
    got = seen(request.getfixturevalue(machine), f"move_{path}")
    assert got["actions"] >= 8
    assert_counts(got, 200_000_000, 1, path)


@both_paths
@pytest.mark.parametrize("machine", ["one_cpu", "big_little"])
def test_a_set_without_counters_is_an_error_for_good(request, machine, path):
    got = seen(request.getfixturevalue(machine), f"lost_{path}")
    assert (got["open"], got["read"], got["again"]) == (errno.EBUSY,) * 3
    assert "has no counters" in got["read_error"]


@both_paths
def test_a_child_gets_an_error_and_the_parent_counts_on(one_cpu, path):
    got = seen(one_cpu, f"fork_{path}")
    assert (got["child_status"], got["child_read"], got["child_path"]) == (0, errno.ESRCH, "none")
    assert got["reopened_path"] == path
    assert_counts(got, 1_000_000, SHIFT, path)


def test_closing_frees_the_counters_though_a_child_lives(one_cpu):
    assert seen(one_cpu, "reopen")["open"] == 0


@both_paths
def test_another_thread_reads_the_owners_count(one_cpu, path):
    got = seen(one_cpu, f"thread_{path}")
    assert got["other_path"] == "read"
    assert got["count0"] == pytest.approx(2_000_000, rel=0.01)


def test_every_spelling_of_an_event_counts_it(one_cpu):
    got = seen(one_cpu, "spellings")
    assert got["path"] == "direct"
    assert [got[f"count{i}"] for i in range(7)] == pytest.approx([1e6] * 6 + [1e6 * 2**SHIFT], rel=0.01)


@pytest.mark.parametrize("name", REFUSED)
def test_bad_events_are_refused(one_cpu, name):
    _, code, message = REFUSED[name]
    got = seen(one_cpu, name)
    assert (got["open"], got["path"], got["leaked"]) == (code, "none", 0)
    assert message in got["open_error"]


def test_an_unknown_flag_is_refused(one_cpu):
    assert seen(one_cpu, "bad_flags")["open"] == errno.EINVAL


def test_a_plain_user_is_told_which_paranoid_level_it_takes(one_cpu):
    assert "perf_event_paranoid is 3: set it to 2" in seen(one_cpu, "paranoid_3")["open_error"]
    assert seen(one_cpu, "paranoid_2")["path"] == "direct"
    assert "perf_event_paranoid is 2: set it to 1" in seen(one_cpu, "paranoid_kernel")["open_error"]


def test_cpus_without_a_pmu_are_refused(big_little):
    got = seen(big_little, "uncovered")
    assert got["open"] == errno.ENODEV
    assert "some CPUs have no PMU" in got["open_error"]


def test_reads_go_on_when_access_is_withdrawn(one_cpu):
    got = seen(one_cpu, "revoked")
    assert (got["path"], got["final_path"]) == ("direct", "read")
    assert got["count0"] == pytest.approx(1_000_000, rel=0.01)


@pytest.mark.parametrize("name", ["shove", "toggle"])
def test_a_move_or_a_withdrawal_in_the_middle_of_a_read_is_survived(races, name):
    got = seen(races, name)
    assert got["path"] == "direct"
    assert got["least"] >= 0 and got["count0"] > 0


def test_a_read_that_traps_is_resumed(one_cpu):
    by_header, by_program = seen(one_cpu, "toggle"), seen(one_cpu, "own_handler")
    assert by_program["traps"] > 0, "the race was never hit"
    for got in (by_header, by_program):
        assert got["path"] == "direct"
        assert 0 < got["least"] <= got["most"] < 1000


@pytest.mark.parametrize("name", ["handled", "blocked"])
def test_a_program_with_its_own_use_for_sigill_gets_read(one_cpu, name):
    got = seen(one_cpu, name)
    assert got["path"] == "read"
    assert "PMU_COUNTER_OWN_SIGILL" in got["path_reason"]


def test_a_real_illegal_instruction_still_ends_the_program(one_cpu):
    assert "path=direct" in one_cpu["illegal"]
    assert one_cpu.statuses["illegal"] == 128 + signal.SIGILL


def test_the_example_uses_read_without_user_access(one_cpu):
    assert one_cpu.statuses["off"] == 0
    assert "direct: not available: kernel.perf_user_access is 0; set it to 1" in one_cpu["off"]
    assert re.search(r"read\(\): 10\d\d\d inst_retired", one_cpu["off"])


def test_the_example_explains_a_host_without_a_pmu():
    result = counter.run("capture example measure_loop", smp=1, pmu=False)
    assert result.statuses["example"] == 1
    assert "this host has no hardware counters" in result["example"]


def test_the_module_builds_and_refuses_a_kernel_that_does_not_need_it(tmp_path):
    put = {"/module.ko": counter.build_module(tmp_path, "arm64")}
    result = counter.run("capture load insmod /module.ko; capture log dmesg", smp=1, put=put)
    assert result.statuses["load"] != 0
    assert "does not need the module: set kernel.perf_user_access=1" in result["log"]


def test_direct_reads_work_with_branch_protection():
    program = vm.compile_c("tests/vm/counter_probe.c", "-mbranch-protection=standard", "-O0")
    result = counter.run(f"{ALLOW_DIRECT} capture count probe count 0 {BOTH} 10 100000", smp=1,
                         cpu="max,pauth-impdef=on", put={"/bin/probe": program})
    assert_counts(seen(result, "count"), 1_000_000, 1, "direct")
