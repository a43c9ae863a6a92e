"""pmuctl stat: metrics on simulated cores; commands, signals and files on this machine's kernel."""
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support import paths, process, sim

# Of the simulated kernel's typical profile.
TRUTH = {"ipc": 1.6, "kernel_cycles_ratio": 0.2, "topdown_retiring_ratio": 0.25, "backend_stall_ratio": 0.4,
         "topdown_backend_bound_ratio": 0.45, "branch_mpki": 3, "l1d_mpki": 12, "l2_mpki": 4,
         "dtlb_mpki": 0.8}
PAGES = 4000
TOUCH = f"import mmap; m = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE); m[::mmap.PAGESIZE] = bytes({PAGES})"


def simulated(scenario, *flags):
    """Ten simulated seconds."""
    done = sim.pmuctl({"speed": 50, **scenario}, "stat", "--json", *flags, "--", "sleep", 0.2)
    result = json.loads(done.stdout)
    core, = result["cores"]
    return result, core


@pytest.mark.parametrize("preset", ["v2", "n2", "v3", "guest"])
def test_metrics_of_groups_that_take_turns(preset):
    result, core = simulated({"preset": preset})
    assert core["groups"] > 1 and "l2_mpki" in core["estimated"]
    assert {name: core["metrics"][name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.01)
    assert core["events"]["cpu_cycles"] == pytest.approx(2.5e9 * core["cpu_seconds"], rel=0.01)
    assert ("l2_mpki" in core["split"]) == (preset == "guest")
    assert not result["notes"]


@pytest.mark.parametrize("preset", ["big-little", "armv7", "m1", "x86"])
def test_other_drivers(preset):
    _, core = simulated({"preset": preset})
    assert core["metrics"]["ipc"] == pytest.approx(1.6, rel=0.01)
    assert core["events"]["inst_retired"] == pytest.approx(4e9 * core["cpu_seconds"], rel=0.01)


def test_the_last_line_names_the_bottleneck():
    busy = {"ipc": 0.4, "retiring": 0.06, "bad_speculation": 0.04, "frontend_bound": 0.05,
            "backend_stall": 0.8, "memory_stall": 0.7, "llc_read_mpki": 20, "l2_mpki": 25, "l1d_mpki": 60}
    done = sim.pmuctl({"speed": 50, "workload": {"busy": busy}}, "stat", "--", "sleep", 0.2)
    assert done.stderr.splitlines()[-1].startswith("Memory-bound: 85%") and not done.stdout


def test_user_time_only():
    result, core = simulated({"privilege": "none"})
    assert result["user_only"] and "kernel_cycles_ratio" in core["absent"]
    assert core["events"]["cpu_cycles"] == pytest.approx(0.8 * 2.5e9 * core["cpu_seconds"], rel=0.01)


def test_a_rival_that_leaves_most_counters_costs_no_metric():
    result, core = simulated({"flexible": 2})
    assert core["metrics"]["l2_mpki"] == pytest.approx(4, rel=0.01) and "holds 2 of 7" in result["notes"][0]


def test_counters_that_count_nothing_give_no_number():
    done = sim.pmuctl({"cores": [{"fake_counters": True}]}, "stat", "--json", "--", "true")
    result = json.loads(done.stdout)
    assert not result["cores"] and "next to nothing" in result["notes"][0]


def test_a_rate_of_a_config_and_its_system_pmu(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({
        "version": 1, "extends": "auto", "events": {"mesh": {"pmu": "arm_cmn_*", "terms": "dtc_cycles"}},
        "metrics": {"refills_per_second": {"formula": "l2d_cache_refill / duration_time"}}}))
    result, core = simulated({"uncore": {"families": ["cmn-700"]}}, "--pmu-config", tmp_path / "t.json")
    refills = core["metrics"]["refills_per_second"] * result["elapsed_seconds"]
    assert refills == pytest.approx(16e6 * core["cpu_seconds"], rel=0.01)
    assert "arm_cmn_0 was left out" in result["notes"][0]


@pytest.mark.parametrize("script, status, words", [
    ("exit 0", 0, "s of CPU time"), ("exit 42", 42, "exit status 42"), ("kill -SEGV $$", 139, "signal 11")])
def test_the_exit_status_is_passed_on(script, status, words):
    done = process.pmuctl("stat", "--", "sh", "-c", f"echo out; {script}", status=status)
    assert done.stdout == "out\n" and words in done.stderr


def test_a_command_that_cannot_run(tmp_path):
    assert "no such command" in process.pmuctl("stat", "--", tmp_path / "none", status=127).stderr
    assert "cannot be run" in process.pmuctl("stat", "--", tmp_path, status=126).stderr


@pytest.mark.parametrize("flags", [
    ["-o", "no/folder"], ["--metric-sets=nonsense"], ["--pmu-config=none.json"]])
def test_a_fault_is_found_before_the_command_runs(tmp_path, flags):
    process.pmuctl("stat", *flags, "--", "touch", "ran", status=1, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [
    [], ["ls"], ["--"], ["--pid=0"], ["--pid=4294967297"], ["--duration=x", "--", "ls"]])
def test_wrong_usage(words):
    process.pmuctl("stat", *words, status=2)


def test_the_command_inherits_nothing_of_the_probes():
    script = "grep -e Cpus_allowed_list -e SigBlk /proc/self/status; ulimit -n; ls /proc/self/fd"
    for prefix in ([], ["taskset", "-c", max(os.sched_getaffinity(0))]):
        counted = process.run(*prefix, paths.pmuctl(), "stat", "-o", "/dev/null", "--", "sh", "-c", script)
        assert counted.stdout == process.run(*prefix, "sh", "-c", script).stdout


def test_any_bytes_in_the_command_stay_text():
    done = process.pmuctl("stat", "--json", "--", "true", os.fsdecode(b"\xff\x1b"))
    assert json.loads(done.stdout)["command"] == ["true", "\\xff\\x1b"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_the_result_is_written(tmp_path, number):
    with process.Process(paths.pmuctl(), "stat", "--json", "-o", tmp_path / "out", "--",
                         "sh", "-c", "echo ready; exec sleep 100") as stat:
        process.wait_until(lambda: "ready" in stat.log)
        os.kill(stat.pid, number)
        assert stat.wait(process.PATIENCE) == 128 + number
    assert json.loads((tmp_path / "out").read_text())["signal"] == number


def test_a_duration_ends_the_command():
    done = process.pmuctl("stat", "--json", "-d", "50ms", "--", "sleep", 1000, timeout=process.PATIENCE)
    assert json.loads(done.stdout)["elapsed_seconds"] >= 0.05


def test_pid_counts_the_threads_that_are_there(tmp_path):
    os.mkfifo(tmp_path / "go")
    program = f"""
import threading
go = threading.Event()
threads = [threading.Thread(target=lambda: (go.wait(), exec({TOUCH!r}, {{}}))) for _ in range(3)]
[thread.start() for thread in threads]
print("ready", flush=True)
open({str(tmp_path / "go")!r}).read()
go.set()
"""
    with process.Process(sys.executable, "-c", program) as subject:
        process.wait_until(lambda: "ready" in subject.log)
        # The command starts once the counting has, and outlasts the process.
        done = process.pmuctl("stat", "--json", "--pid", subject.pid, "--",
                              "sh", "-c", f"echo >{tmp_path}/go; exec sleep 1000")
    assert 3 * PAGES <= json.loads(done.stdout)["software"]["events"]["page_faults"] < 3.2 * PAGES


def test_pid_ends_at_ctrl_c_and_leaves_the_process_alone():
    with process.Process("sleep", 1000) as subject, \
            process.Process(paths.pmuctl(), "stat", "--pid", subject.pid) as stat:
        status = Path(f"/proc/{stat.pid}/status")
        process.wait_until(lambda: "SigBlk:\t0000000000000000" not in status.read_text())
        os.kill(stat.pid, signal.SIGINT)
        assert stat.wait(process.PATIENCE) == 0 and f"Process {subject.pid}" in stat.log and subject.running


def test_no_such_process():
    assert "there is no process" in process.pmuctl("stat", "--pid", 2**31 - 1, status=1).stderr


def test_an_interrupted_run_is_left_out_of_the_mean(tmp_path):
    third_interrupts = f"cd {tmp_path}; echo >>runs; [ $(wc -l <runs) -lt 3 ] || kill -INT $PPID; sleep 0.2"
    done = sim.pmuctl({"preset": "v2"}, "stat", "-r10", "--json", f"--path.runtime={tmp_path}", "--",
                      "sh", "-c", third_interrupts, status=None)
    assert json.loads(done.stdout)["repeats"] == 2 and "interrupted is left out" in done.stderr
