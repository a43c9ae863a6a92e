"""Real programs, sampled by this machine's kernel: through `heat record`, and through perf."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import heat, paths, process

SOURCES = paths.FIXTURES / "heat"
NODE = ("node", "--perf-basic-prof", "--no-turbo-inlining", SOURCES / "phases.js", 400)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    for name, *flags in (("pie", "-fPIE", "-pie"), ("fixed", "-no-pie"),
                         ("late.so", "-fPIC", "-shared", "-s")):
        process.run("cc", "-O1", "-pthread", *flags, "-o", folder / name, SOURCES / "phases.c", "-ldl")
    return folder


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(*arguments, **options):
    return process.pmuctl("heat", "record", *arguments, **options)


def recorded():
    return heat.Trace(Path("heat.trace").read_text())


def start_recording(*arguments):
    recorder = process.Process(paths.pmuctl(), "heat", "record", *arguments)
    recorder.wait_for_log("Ctrl-C")
    return recorder


def perf_record(*command, flags=()):
    return process.run("perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", 999,
                       "-k", "mono", *flags, "--", *command).stdout


def build_from_perf(script_flags, *operands):
    script = process.run("perf", "script", "-i", "perf.data", *script_flags).stdout
    return heat.Trace(process.pmuctl("heat", "build", "-", *operands, input=script).stdout)


@pytest.mark.parametrize("program", ["pie", "fixed"])
def test_two_functions_give_two_bands(programs, program):
    done = record("--", programs / program, 150)
    listing = process.run("nm", "-S", programs / program).stdout
    for band in heat.two_bands(recorded(), done.stdout):
        block, = {sample.block for sample in band}
        address, size = re.search(rf"(\w+) (\w+) T {block.name}$", listing, re.M).groups()
        assert (block.span, block.module) == (int(size, 16), str(programs / program))
        assert (block.address - int(address, 16)) % (4096 if program == "pie" else 1 << 64) == 0
    assert "0 lost" in done.stderr


def test_a_childs_thread_in_a_stripped_library_loaded_late(programs):
    done = record("--", "sh", "-c", f"{programs}/pie 150 {programs}/late.so; true")
    _, late = heat.two_bands(recorded(), done.stdout)
    assert {sample.block.module for sample in late} == {str(programs / "late.so")}


def test_a_function_is_one_block_in_all_processes(programs):
    done = record("--json", "--", "sh", "-c", f"({programs}/pie 50; {programs}/pie 50) >/dev/null")
    assert [block["name"] for block in json.loads(done.stdout)["blocks"]].count("phase_a") == 1


def test_a_running_process_until_it_ends(programs):
    with process.Process(programs / "pie", 150, programs / "late.so", stdin=subprocess.PIPE) as program:
        with start_recording("--pid", program.pid) as recorder:
            program.popen.stdin.close()
            assert recorder.wait() == 0, recorder.log
        heat.two_bands(recorded(), program.log)


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13])


def wait_for_cpu_time(pid, ticks):
    start = cpu_ticks(pid)
    process.wait_until(lambda: cpu_ticks(pid) >= start + ticks)


def test_ctrl_c_keeps_the_samples_of_threads_that_were_there(programs):
    with process.Process(programs / "pie", 600, programs / "late.so") as program:
        process.wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) == 2)
        program.signal(signal.SIGSTOP)
        with start_recording("--pid", program.pid) as recorder:
            program.signal(signal.SIGCONT)
            wait_for_cpu_time(program.pid, 10)
            recorder.signal(signal.SIGINT)
            assert recorder.wait() == 0, recorder.log
    assert len(recorded().named("phase_b")) > 30 and not recorded().named("phase_a")


def test_lost_samples_are_counted(programs):
    with process.Process(programs / "pie", 150, stdin=subprocess.PIPE) as program:
        with start_recording("--pid", program.pid, "--buffer=4", "-e", "cpu-clock", "-c", 250000) as recorder:
            recorder.signal(signal.SIGSTOP)
            program.popen.stdin.close()
            program.wait()
            recorder.signal(signal.SIGCONT)
            assert recorder.wait() == 0
            lost = int(re.search(r"(\d+) samples were lost", recorder.log)[1])
    assert int(recorded().meta["lost"]) == lost
    assert lost + len(recorded().samples) == pytest.approx(0.3 / 250e-6, rel=0.5)


def test_a_period_is_the_weight_of_each_sample():
    counts = []
    for period in (1, 5):
        record("-e", "Page-Faults", "-c", period, "--", "/usr/bin/python3", "-c", "pass")
        assert {sample.weight for sample in recorded().samples} == {period}
        counts.append(len(recorded().samples))
    assert counts[0] == pytest.approx(5 * counts[1], rel=0.2)


def test_the_duration_ends_the_command():
    record("-d", "1s", "--", "sh", "-c", "while :; do :; done")
    assert recorded().samples


def test_the_exit_status_is_the_commands(programs):
    record("--", "sh", "-c", f"{programs}/pie 20; exit 7", status=7)
    assert recorded().named("phase_a")


@pytest.mark.parametrize("arguments, status, message", [
    (["--", "no-such-program"], 127, "no-such-program: no such command"),
    (["--", "/dev/null"], 126, "cannot be run"),
    (["--pid", 2 ** 30], 1, "there is no process"),
    (["-e", "no_such_event", "--", "true"], 1, "no_such_event"),
    (["-e", "cpu-clock", "-c", 10 ** 12, "--", "true"], 1, "no samples"),
    (["-F", 10 ** 9, "--", "true"], 1, "perf_event_max_sample_rate"),
    (["-o", "no/folder", "--", "touch", "ran"], 1, "cannot be written"),
    ([], 2, "say what to record"),
    (["true"], 2, "put -- before"),
])
def test_a_failure_is_explained_and_leaves_no_file(arguments, status, message):
    assert message in record(*arguments, status=status).stderr
    assert os.listdir() == []


@pytest.mark.parametrize("program", ["pie", "fixed"])
@pytest.mark.parametrize("record_flags", [[], ["-g"]], ids=["flat", "chains"])
def test_through_perf_in_every_layout(programs, program, record_flags):
    output = perf_record(programs / program, 120, flags=["-d", *record_flags])
    elf = programs / program
    sizes = set()
    has_offsets = re.search(r"^\s+\w{4} phase_a", process.run("perf", "script", "-iperf.data").stdout, re.M)
    for flags, operands, weight in (
            ([], [], 1001001), (["--ns", "--header", "--show-mmap-events"], [elf], 1001001),
            (["-F", "time,ip"], [elf], 1), (["-F", "time,period,ip"], ["/dev/null", elf], 1001001),
            (["-F", "time,ip,sym"], [], 1), (["-F", "+addr,+pid"], [], 1001001),
            (["-F", "time,period,addr,ip", "-G"], [elf], 1001001), (["-F", "time,event,ip,dso"], [elf], 1)):
        if has_offsets and flags[1:] in (["time,ip"], ["time,period,ip"]):
            # An offset in libc would be looked up in the program.
            with pytest.raises(AssertionError, match="add dso to its -F"):
                build_from_perf(flags, *operands)
            flags = [*flags, "-G"]
        bands = heat.two_bands(build_from_perf(flags, *operands), output)
        assert {sample.weight for band in bands for sample in band} == {weight}, flags
        sizes.add(tuple(map(len, bands)))
    assert len(sizes) == 1


def as_chains(flat):
    """As Linux 6.12's perf prints chains: with addresses, where 6.1's has offsets."""
    return re.sub(r"(?m)^ *([\d.]+:) +(.*)$", r" \1 \n\t    \2\n", flat)


@pytest.mark.parametrize("program", ["pie", "fixed"])
@pytest.mark.parametrize("fields", ["time,ip", "time,ip,dso"])
def test_call_chains_may_hold_addresses(programs, program, fields):
    output = perf_record(programs / program, 120)
    script = as_chains(process.run("perf", "script", "-iperf.data", "-F", fields).stdout)
    heat.two_bands(heat.Trace(process.pmuctl("heat", "build", "-", programs / program, input=script).stdout),
                   output)


def test_a_chain_that_fits_as_an_offset_and_as_an_address_is_refused():
    Path("large.s").write_text(".globl _start\n" + "".join(
        f".type {name}, %function\n{name}: .zero 5 << 20\n.size {name}, . - {name}\n"
        for name in ("_start", "second")))
    process.run("gcc", "-nostdlib", "-static", "large.s", "-o", "large")

    def build(frame, **options):
        return process.pmuctl("heat", "build", "-", "large", input=as_chains(f"1.000000: {frame}\n"),
                              **options)

    assert "with -G" in build("600000 (large)", status=1).stderr
    assert heat.Trace(build("b00000 (large)").stdout).named("second")
    assert heat.Trace(build("200000 (large)").stdout).named("_start")


def take_jit_map(pid):
    """Moves Node's map out of /tmp."""
    path = Path(f"/tmp/perf-{pid}.map")
    Path("jit.map").write_text(path.read_text())
    path.unlink()


def test_node_through_heat_record():
    done = record("--", "sh", "-c", 'echo $$; exec "$@"', "sh", *NODE)
    take_jit_map(done.stdout.split()[0])
    heat.two_bands(recorded(), done.stdout)


def test_node_through_perf():
    output = perf_record("sh", "-c", 'echo $$; exec "$@"', "sh", *NODE, flags=["-g"])
    heat.two_bands(build_from_perf([]), output)
    take_jit_map(output.split()[0])
    for flags in (["-F", "time,ip"], ["-F", "time,period,ip", "-G"]):
        heat.two_bands(build_from_perf(flags, "jit.map"), output)


def test_a_trace_is_private_and_holds_no_arguments():
    record("--", "sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done", "--password=hunter2")
    assert Path("heat.trace").stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in Path("heat.trace").read_text() and "M source sh\n" in Path(
        "heat.trace").read_text()


@pytest.mark.parametrize("change, is_used", [("true", True), ("touch -d '1 week ago'", False),
                                             ("chown nobody", False)])
def test_a_jit_map_must_be_its_processs_own(change, is_used):
    script = f"""echo $$ >pid; echo 1000 7fffffff0000 planted >/tmp/perf-$$.map; {change} /tmp/perf-$$.map
                 exec node --no-turbo-inlining {SOURCES / 'phases.js'} 200"""
    record("--", "sh", "-c", script)
    Path(f"/tmp/perf-{Path('pid').read_text().strip()}.map").unlink()
    assert ("planted" in Path("heat.trace").read_text()) == is_used
