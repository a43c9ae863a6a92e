"""Allocations and kernel calls fail in turn: pmuctl gives its whole result, or says why it cannot."""
import collections
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support import faults, heat, paths, process, sim, spe
from support.doctor import Checkup

IMPORT = paths.FIXTURES / "import"
HEAT = paths.FIXTURES / "faults"
SEEDS = paths.ROOT / "tests/fuzz/seeds"
CONFIG = paths.ROOT / "config/examples/lock-contention.json"
V2 = "--cpu=neoverse-v2"
REAL = "faults/real/pmuctl"
OLD = b'{"version": 1, "name": "old", "extends": "auto"}\n'

# Each runs in a folder that holds `old.json`, and reads EDITS as its input.
EDITS = "add twice 2 * inst_retired / cpu_cycles\nsave\n"
COMMANDS = {
    "list": ["list", "metrics", V2, "--json"],
    "plan": ["plan", V2, "--json"],
    "config show": ["config", "show", V2, CONFIG],
    "config verify": ["config", "verify", V2, CONFIG],
    "config edit": ["config", "edit", V2, "old.json"],
    "eval": ["eval", V2, SEEDS / "counts/lines", "--json"],
    "convert Arm": ["convert", IMPORT / "telemetry.json", "--to=own", "-o", "old.json"],
    "convert perf": ["convert", IMPORT / "perf/acme/one", "--to=own", "-o", "old.json"],
    "convert to perf": ["convert", IMPORT / "telemetry.json", "--to=perf-json", "-o", "./"],
    "convert XML plist": ["convert", IMPORT / "toy.plist", "--to=driver", "-o", "old.json"],
    "convert binary plist": ["convert", SEEDS / "kpep/binary", "--to=own", "-o", "old.json"],
    "spe report": ["spe", "report", SEEDS / "spe_file/file", "--json"],
    "heat build": ["heat", "build", HEAT / "samples.txt", HEAT / "jit.map", "-o", "old.json"],
    "heat page": ["heat", "view", SEEDS / "heat_trace/guest", "-o", "new.html"],
    "heat picture": ["heat", "view", SEEDS / "heat_trace/guest", "-o", "new.png"],
    "exclusive": ["exclusive", "--path.runtime=run", "--", "echo", "ran"],
}

Result = collections.namedtuple("Result", "status output files report")


def run(order, words, env=(), program="faults/pmuctl"):
    with tempfile.TemporaryDirectory(prefix="pmu-test-") as name:
        folder = Path(name)
        (folder / "old.json").write_bytes(OLD)
        done = process.run(paths.built(program), *words, status=None, cwd=folder, input=EDITS,
                           timeout=process.PATIENCE, errors="replace",
                           env={**os.environ, **dict(env), "FAULT": order})
        shutil.rmtree(folder / "run", ignore_errors=True)
        files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return Result(done.returncode, done.stdout, files, faults.Report(done.stderr))


def judge_refusal(result, good):
    assert result.status == 1, f"the exit status is {result.status}"
    said = [line for line in result.report.lines if line not in good.report.lines]
    assert len(said) == 1 and result.report.names_the_cause(said[0]), "it does not give the cause in one line"
    for path, content in result.files.items():
        assert content in (OLD, good.files.get(path)), f"{path} is half written"
    assert Path("old.json") in result.files, "the old file is gone"


def judge(result, good):
    if result.status == 0:
        assert (result.output, result.files) == (good.output, good.files), "the result differs"
    else:
        judge_refusal(result, good)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gives_all_or_nothing(name):
    faults.sweep(paths.built("faults/pmuctl"), lambda order: run(order, COMMANDS[name]), judge, sample=12)


def read_recording(result):
    """How many records the file holds, or None if it is still the old one."""
    assert OLD in result.files.values(), "the old file is gone"
    content = result.files.get(Path("old.json"), OLD)
    if content == OLD:
        return None
    return process.pmuctl("spe", "report", "--records", "-", input=content, text=False).stdout.count(b"\n")


def test_a_recording_stays_readable():
    """It moves the old file aside once it has started, and keeps what came before a fault."""
    load = {"pc": 0x1000, "type": spe.LOAD, "total": 300, "source": 14}
    scenario = {"preset": "n1", "cpus": 1,
                "spe": {"operations": [load], "records": 50, "operations_per_second": 1e12}}

    def record(order):
        with sim.Host(scenario) as host:
            return run(order, ["spe", "record", "-a", "-o", "old.json", "--path.runtime=run", *host.flags,
                               "--", "sleep", "0.02"], host.env)

    def judge_recording(result, _):
        assert result.status in (0, 1), f"the exit status is {result.status}"
        is_whole = read_recording(result) == 50 and result.status == 0
        assert is_whole or any(map(result.report.names_the_cause, result.report.lines)), "no cause is given"

    paths.pmuctl()
    faults.sweep(paths.built("faults/pmuctl"), record, judge_recording, sample=12)


def test_stat_gives_right_numbers_or_none():
    def count(order):
        with sim.Host({"cpus": 1, "speed": 50}) as host:
            return run(order, ["stat", "--json", *host.flags, "--", "sleep", "0.05"], host.env)

    def judge_counts(result, good):
        if result.status != 0:
            judge_refusal(result, good)
            return
        core, = json.loads(result.output)["cores"]
        assert (core["metrics"]["ipc"], core["metrics"]["l2_mpki"]) == pytest.approx((1.6, 4), rel=0.01)

    faults.sweep(paths.built("faults/pmuctl"), count, judge_counts, sample=12)


def test_top_prints_the_truth_or_the_cause():
    def judge_top(result, good):
        if result.status == 0:
            assert re.search(r'"ipc": 1\.(6|59)', result.output), "the IPC is wrong"
        else:
            judge_refusal(result, good)

    with sim.Daemon({"cpus": 1, "speed": 20}) as daemon:
        faults.sweep(paths.built("faults/pmuctl"),
                     lambda order: run(order, ["top", "--json", "--interval=100ms", daemon.address]),
                     judge_top, sample=8)


def test_doctor_gives_its_findings_or_the_cause():
    def examine(order):
        with sim.Host({"cpus": 2, "speed": 50, **faults.CGROUPS, **faults.UNCORE}) as host:
            return run(order, ["doctor", "--json", "--path.runtime=run", *host.flags], host.env)

    def verdicts(result):
        return {(finding["check"], finding["status"]): finding
                for finding in Checkup(result.output, result.status).findings}

    def judge_findings(result, good):
        if result.report.lines:
            judge_refusal(result, good)
            return
        new = [finding for key, finding in verdicts(result).items() if key not in verdicts(good)]
        assert not new or result.report.names_the_cause(json.dumps(new)), f"a wrong finding: {new}"

    faults.sweep(paths.built("faults/pmuctl"), examine, judge_findings, sample=8)


def record_heat(order, *words):
    """On this machine's kernel, since the simulated one samples no program."""
    return run(order, ["heat", "record", "-e", "cpu-clock", "-o", "old.json", *words], program=REAL)


def test_heat_record_writes_a_whole_trace_or_none():
    def judge_trace(result, good):
        content, = result.files.values()
        if content == OLD:
            judge_refusal(result, good)
            return
        assert heat.Trace(content.decode()).samples, "the trace is empty"
        assert result.status == 0 or result.report.names_the_cause(result.report.lines[-1]), "no cause"

    busy = ("--", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")
    faults.sweep(paths.built(REAL), lambda order: record_heat(order, *busy), judge_trace, sample=8)


def test_heat_record_leaves_out_no_cpu_in_silence():
    with process.Process("sleep", "100") as target:
        words = (f"--pid={target.pid}", "--duration=100ms")
        good = record_heat("census", *words)
        site, = [site for site in good.report.sites if site.function == "perf_enable"]
        judge_refusal(record_heat(f"{site.key}:1", *words), good)
