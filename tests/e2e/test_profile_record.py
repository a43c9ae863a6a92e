"""`profile record` on this machine's kernel with the CPU clock, and on simulated counters."""
import collections
import json
import math
import os
import re
import signal
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from support import paths, process, profiles, sim

CLOCK = ("profile", "record", "--event=cpu-clock")


def build(folder, *flags, name="callers"):
    process.run("gcc", "-O2", "-g", *flags, profiles.FIXTURES / "callers.c", "-o", folder / name)
    return folder / name


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    return build(tmp_path_factory.mktemp("callers"), "-fomit-frame-pointer")


def command_for(language, folder):
    program, source = folder / "words", profiles.FIXTURES / f"words.{language.partition('-')[0]}"
    if language == "js":
        return ["node", "--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null", source]
    rust = ["/usr/bin/rustc", "-O", "-g", "-Cforce-frame-pointers=yes"]
    compiler = {"cc": ["g++", "-O2", "-g", "-fno-omit-frame-pointer"], "go": ["go", "build"], "rs": rust,
                "rs-v0": [*rust, "-Csymbol-mangling-version=v0"]}[language]
    process.run(*compiler, "-o", program, source, env={**os.environ, "CGO_ENABLED": "0"})
    return [program]


def pprof_top(path):
    """Each function's (flat, cum), by Go's own tool."""
    text = process.run("go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=0", "-unit=ns",
                       "-symbolize=none", path).stdout
    rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*?)(?: "
                      r"\((?:partial-)?inline\))?$", text)
    return {name: (int(flat), int(cum)) for flat, cum, name in rows}


def without_alias(name):
    """The C library has several names for one function, and each tool prefers another."""
    return re.sub("^_*(GI_+)?(libc_)?", "", name).replace("memmove", "memcpy").replace("cfree", "free")


def totals(path):
    """pprof adds up namesakes of several modules. Their totals may overlap, so those cannot be summed."""
    found = {}
    for one in json.loads(process.pmuctl("profile", "report", "--json", path).stdout)["functions"]:
        name = one["name"]
        found[name] = (found[name][0] + one["self"], ANY) if name in found else (one["self"], one["total"])
    return found


@pytest.mark.parametrize("language", ["cc", "rs", "rs-v0", "go", "js"])
def test_the_hottest_functions_are_those_of_perf_and_of_pprof(language, tmp_path):
    """Both sample one run, at rates with no common beat. c++filt spells perf's names."""
    ours, theirs = tmp_path / "ours.pb.gz", tmp_path / "perf.data"
    process.run("perf", "record", "-N", "-B", "-e", "cpu-clock", "-F", "2503", "-o", theirs, "--",
                paths.pmuctl(), *CLOCK, "-F", "3001", "-o", ours, "--",
                *command_for(language, tmp_path), cwd=tmp_path)
    filtered = process.run("perf", "script", "-i", theirs, "-F", "comm,ip,sym", "--no-demangle").stdout
    names = [words[2].partition("@@")[0] for words in (line.split(None, 2) for line in filtered.splitlines())
             if words[0] != "pmuctl"]
    names = process.run("c++filt", "--no-verbose", input="\n".join(names)).stdout.splitlines()
    wanted, found = collections.Counter(map(without_alias, names)), collections.Counter()
    for name, function in profiles.report(ours, "--no-inlines")["functions"].items():
        found["[unknown]" if name.startswith("[") else without_alias(name)] += function["samples"]
    for name, _ in wanted.most_common(10) + found.most_common(10):
        shares = found[name] / found.total(), wanted[name] / wanted.total()
        error = math.sqrt(max(shares) * (1 / found.total() + 1 / wanted.total()))
        assert abs(shares[0] - shares[1]) < 4.5 * error, (name, wanted.most_common(10), found.most_common(10))
    assert pprof_top(ours) == totals(ours)
    assert ours.stat().st_mode & 0o777 == 0o600


def test_it_reads_the_profile_of_gos_runtime(tmp_path):
    process.run(*command_for("go", tmp_path), tmp_path / "cpu.pprof")
    assert totals(tmp_path / "cpu.pprof") == pprof_top(tmp_path / "cpu.pprof")


def test_dwarf_unwinds_code_without_frame_pointers_and_names_inlined_lines(callers, tmp_path):
    file = tmp_path / "profile"
    done = process.pmuctl(*CLOCK, "--unwind=dwarf", "-F999", "--buffer=16M", "-o", file, "--", callers, 60000)
    profiles.assert_callers_of_the_leaf(file, within=0.07)
    assert "cut short" not in done.stderr

    report = profiles.report(file)
    source = (profiles.FIXTURES / "callers.c").read_text().splitlines()
    assert "the hot line" in source[report["lines"][0]["line"] - 1]
    assert [report["lines"][0]["function"], *report["functions"]][:2] == ["stir", "stir"]
    assert "stir" not in profiles.report(file, "--no-inlines")["functions"]


@pytest.mark.parametrize("flags", [["-fomit-frame-pointer"],
                                   ["-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"]])
def test_it_says_when_stacks_are_cut_short(flags, tmp_path):
    """Without a link register, a frameless leaf hides its caller."""
    process.pmuctl(*CLOCK, "-o", tmp_path / "profile", "--", build(tmp_path, *flags), 10000)
    report = profiles.report(tmp_path / "profile")
    assert report["cut_stacks"] > 0.8 * report["samples"] and "--unwind dwarf" in report["notes"][0]


@pytest.mark.parametrize("change, names", [("rm old", True), ("mv new old", True), ("cat new >old", False)])
def test_a_program_that_changes_keeps_its_own_names_or_has_none(tmp_path, change, names):
    build(tmp_path, name="old")
    build(tmp_path, "-Dleaf=stranger", "-Dstir=stranger_too", name="new")
    process.pmuctl(*CLOCK, "--", "sh", "-c", f"./old 30000; {change}", cwd=tmp_path)
    functions = profiles.report(tmp_path / "profile.pb.gz", "--no-inlines")["functions"]
    assert "stranger" not in functions
    assert "leaf" in functions or not names


def test_a_program_that_is_written_over_and_run_again_has_its_new_names(tmp_path):
    build(tmp_path, name="app")
    build(tmp_path, "-Dleaf=stranger", name="new")
    process.pmuctl(*CLOCK, "--", "sh", "-c", "./app 10000; sleep 0.5; cat new >app; ./app 40000",
                   cwd=tmp_path)
    functions = profiles.report(tmp_path / "profile.pb.gz", "--no-inlines")["functions"]
    assert functions["stranger"]["self_share"] == pytest.approx(0.8, abs=0.15)


def test_namesakes_in_two_programs_stay_apart(tmp_path):
    small, large = (build(tmp_path, name=name) for name in ("small", "large"))
    process.pmuctl(*CLOCK, "--", "sh", "-c", f"{small} 10000; {large} 40000", cwd=tmp_path)
    report = json.loads(process.pmuctl("profile", "report", "--json", "--no-inlines", cwd=tmp_path).stdout)
    assert {one["module"]: one["self_share"] for one in report["functions"] if one["name"] == "leaf"} == \
        pytest.approx({"small": 0.2, "large": 0.8}, abs=0.15)


def test_inlined_namesakes_have_their_scopes_and_a_folder_without_them_compares(tmp_path):
    process.run("g++", "-O2", "-g", profiles.FIXTURES / "namesakes.cc", "-o", tmp_path / "app")
    process.pmuctl(*CLOCK, "-o", "file", "--", "./app", cwd=tmp_path)
    assert set(list(profiles.report(tmp_path / "file")["functions"])[:4]) == {
        "Parser::run", "Writer::run", "first::{lambda}::operator()", "second::{lambda}::operator()"}
    process.pmuctl(*CLOCK, "--rotate=1m", "-F999", "-o", "folder", "--", "./app", cwd=tmp_path)
    compared = profiles.report(tmp_path / "file", "--against", tmp_path / "folder")["functions"]
    assert "Parser::run" not in compared and compared["main"]["baseline_self"] > 0


def test_two_whole_runs_are_not_scaled_and_a_renamed_program_is_matched(tmp_path):
    for name, rounds in (("old", 20000), ("new", 40000)):
        process.pmuctl(*CLOCK, "-o", tmp_path / f"{name}.pb", "--", build(tmp_path, name=name), rounds)
    flags = tmp_path / "new.pb", "--against", tmp_path / "old.pb", "--no-inlines"
    whole, by_total = profiles.report(*flags), profiles.report(*flags, "--scale=total")
    assert whole["baseline"]["scale"] == 1
    assert whole["functions"]["leaf"]["self_change"] == pytest.approx(
        whole["total"] / whole["baseline"]["total"] - 1, abs=0.2)
    assert by_total["functions"]["leaf"]["self_change"] == pytest.approx(0, abs=0.1)


def run_python(script):
    return process.Process("/usr/bin/python3", "-u", "-c", "import ctypes, os, threading, time\n" + script)


def test_a_process_whose_main_thread_has_exited(tmp_path):
    with run_python("def spin():\n while True: pass\n"
                    "threading.Thread(target=spin).start()\nctypes.CDLL(None).pthread_exit(0)") as python:
        process.wait_until(lambda: not os.path.exists(f"/proc/{python.pid}/root/"))
        process.pmuctl(*CLOCK, "--pid", python.pid, "-d", "0.3", "-o", tmp_path / "p")
    assert "_PyEval_EvalFrameDefault" in profiles.report(tmp_path / "p")["functions"]


def test_a_library_that_was_unloaded_and_deleted_is_let_go(tmp_path):
    plugin, kept = (build(tmp_path, "-shared", "-fPIC", name=name) for name in ("plugin.so", "kept.so"))

    def held():
        return {os.path.realpath(link) for link in Path(f"/proc/{recorder.pid}/fd").iterdir()}

    with run_python(f"""import _ctypes
plugin, kept = ctypes.CDLL("{plugin}"), ctypes.CDLL("{kept}"); print("up")
while os.path.exists("{plugin}"): time.sleep(0.05)
_ctypes.dlclose(plugin._handle); time.sleep(1000)""") as python:
        python.wait_for_log("up")
        with process.Process(paths.pmuctl(), *CLOCK, "--pid", python.pid, "--rotate=1s", "-o",
                             tmp_path / "folder") as recorder:
            process.wait_until(lambda: {str(plugin), str(kept)} <= held())
            kept.unlink()
            plugin.unlink()
            process.wait_until(lambda: not any(path.startswith(str(plugin)) for path in held()))
            assert f"{kept} (deleted)" in held()


def test_a_jit_map_that_another_user_writes_at_its_end(tmp_path):
    script = """const fs = require("fs"); eval("for (let i = 0, s = 0; i < 1e9; i++) s += i");
        fs.writeFileSync(`/tmp/perf-${process.pid}.map`, "1000 7fffffff0000 late\\n");
        console.log(process.pid)"""
    done = process.pmuctl(*CLOCK, "-o", tmp_path / "p", "--", "setpriv", "--reuid=65534", "node", "-e",
                          script, cwd="/")
    os.unlink(f"/tmp/perf-{done.stdout.strip()}.map")
    assert [*profiles.report(tmp_path / "p")["functions"]][0] == "late"


def test_code_without_a_jit_map_says_how_to_get_one(tmp_path):
    process.pmuctl(*CLOCK, "-o", tmp_path / "p", "--", "node", "-e", "for (let i = 0; i < 1e9; i++);")
    assert "--perf-basic-prof" in profiles.report(tmp_path / "p")["notes"][-1]


def test_a_running_process_and_its_vdso(tmp_path):
    script = "import time\nprint('up', flush=True)\nwhile True: time.monotonic()"
    with process.Process("/usr/bin/python3", "-c", script) as python:
        python.wait_for_log("up")
        process.pmuctl(*CLOCK, "--pid", python.pid, "-d", "0.5", "--unwind=dwarf", "-F499", "-o",
                       tmp_path / "p")
    stacks = [stack for stack in profiles.folded(tmp_path / "p") if "clock_gettime" in stack[-2:-1]]
    assert stacks and all(stack[0] == "python3" and "_PyEval_EvalFrameDefault" in stack for stack in stacks)


def test_lost_samples_are_counted_and_shown(callers, tmp_path):
    """The command stops the recorder, so that its ring overflows."""
    done = process.pmuctl(*CLOCK, "--buffer=4", "-o", tmp_path / "p", "--", "sh", "-c",
                          f"kill -STOP $PPID; {callers} 30000; kill -CONT $PPID; times")
    seconds = float(re.findall(r"0m([\d.]+)s", done.stdout)[2])
    report = profiles.report(tmp_path / "p")
    assert report["samples"] + report["lost_samples"] == pytest.approx(999 * seconds, rel=0.25)
    assert report["lost_samples"] > report["samples"]
    assert f"{report['lost_samples']} samples were lost" in done.stderr
    assert f"{report['lost_samples']} lost" in process.pmuctl("profile", "report", tmp_path / "p").stdout


def simulate(path, *flags, status=0, **scenario):
    return sim.pmuctl({"preset": "v2", "cpus": 2, "speed": 0, "functions": profiles.FUNCTIONS, **scenario},
                      "profile", "record", "--all", "-d", "20", "--buffer=4M", "-o", path, *flags,
                      status=status)


def test_the_function_with_the_misses_comes_first_for_their_metric(tmp_path):
    simulate(tmp_path / "p", "--event=l2_mpki", "--event=cycles,ipc")
    by_misses, by_cycles = (profiles.report(tmp_path / "p", *flags)["functions"]
                            for flags in ([], ["-e", "cycles"]))
    assert list(by_misses)[:3] == ["lookup", "compute", "parse"]
    assert profiles.report(tmp_path / "p", "-e", "l2_mpki")["functions"] == by_misses
    assert list(by_cycles)[:3] == ["compute", "parse", "lookup"]
    assert by_cycles["lookup"]["self_share"] == pytest.approx(0.1, abs=0.02)
    assert by_misses["lookup"]["self_share"] == pytest.approx(4 / (4 + 0.63 + 0.27), abs=0.03)
    for function in profiles.FUNCTIONS:
        truth = {name: function["busy"][name] for name in ("l2_mpki", "ipc")}
        assert by_misses[function["name"]]["metrics"] == pytest.approx(truth, rel=0.2)
    assert by_misses["worker"]["total_share"] == 1 and by_misses["worker"]["metrics"]["ipc"] is None


def test_a_metric_with_constants_keeps_its_value(tmp_path):
    simulate(tmp_path / "p", "--event=topdown_backend_bound_ratio")
    metrics = profiles.report(tmp_path / "p")["metrics"]
    assert metrics == pytest.approx({"topdown_backend_bound_ratio": 0.45}, abs=0.01)


def test_the_default_is_cycles_or_else_the_clock(tmp_path):
    simulate(tmp_path / "p")
    report = profiles.report(tmp_path / "p")
    assert (report["event"], report["notes"]) == ("cpu_cycles", [])
    assert report["total"] == pytest.approx(2 * 2.5e9 * report["seconds"], rel=0.05)
    done = simulate(tmp_path / "p", preset="no-pmu")
    assert "profile is of CPU time" in done.stderr and profiles.report(tmp_path / "p")["event"] == "cpu"


@pytest.mark.parametrize("preset, event, message", [
    ("guest", "topdown_backend_bound_ratio", "Record fewer at a time"),
    ("qemu", "l2_mpki", "cannot be sampled on"),
    ("v2", "l2_mpk", "has no event 'l2_mpk'"), ("no-pmu", "l2_mpki", "this host has no PMU")])
def test_what_cannot_be_sampled_is_refused(tmp_path, preset, event, message):
    assert message in simulate(tmp_path / "p", "--event", event, preset=preset, status=1).stderr
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_borrows_the_daemons_counters_and_gives_them_back(tmp_path, ending):
    scenario, lock = {"preset": "v2", "cpus": 1}, f"--path.runtime={tmp_path}"
    with sim.Daemon(scenario,
                    lock) as daemon, sim.Host({**scenario, "functions": profiles.FUNCTIONS}) as host:
        with process.Process(paths.built("sim/pmuctl"), "profile", "record", "--all", "-o", tmp_path / "p",
                             lock,
                             *host.flags, env=host.env) as recorder:
            recorder.wait_for_log("sampling cpu_cycles")
            assert daemon.scrape().value("pmu_paused") == 1
            recorder.signal(ending)
            daemon.scrape_until(lambda metrics: metrics.value("pmu_paused") == 0)


def files_in(folder):
    return sorted(folder.glob("*.pb.gz"))


def test_the_folder_stays_within_its_size_and_a_kill_spares_its_files(callers, tmp_path):
    old = [profiles.write(tmp_path / f"2020010{day}T000000Z-60s.pb.gz", [(["old"], 1)]) for day in (1, 2, 3)]
    for file in old:
        os.truncate(file, 100_000)
    (tmp_path / "notes.txt").write_text("mine")
    with process.Process(callers, 10 ** 9) as work, process.Process(
            paths.pmuctl(), "profile", "record", "--pid", work.pid, "--rotate=1s", "--keep=150K", "-o",
            tmp_path) as recorder:
        process.wait_until(lambda: len(set(files_in(tmp_path)) - set(old)) >= 3)
        recorder.signal(signal.SIGKILL)
    assert set(tmp_path.iterdir()) - set(files_in(tmp_path)) == {tmp_path / "notes.txt"}
    assert [file.exists() for file in old] == [False, False, True]
    for file in files_in(tmp_path)[1:]:
        report = profiles.report(file)
        assert [*report["functions"]][0] == "leaf" and report["seconds"] == pytest.approx(1, abs=0.5)


def test_a_full_disk_loses_nothing_once_there_is_room(callers, tmp_path):
    script = f"""
        mount -t tmpfs -o size=64k none {tmp_path}; cd {tmp_path}; cat /dev/zero >filler 2>/dev/null
        {paths.pmuctl()} profile record --rotate=1s -d 4 -o . -- {callers} 1000000000 2>&1 |
            while read -r line; do echo "$line" >&2; rm -f filler; done
        {paths.pmuctl()} profile report --json ."""
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], capture_output=True, text=True,
                          timeout=60)
    assert "No space left" in done.stderr
    assert json.loads(done.stdout)["seconds"] == pytest.approx(4, abs=0.9)


@pytest.mark.parametrize("flags, status, message", [
    ([], 2, "say what to record"), (["--all", "--pid=1"], 2, "give one of"),
    (["--all", "--rotate=1m"], 2, "a folder"),
    (["--pod=shop/web"], 1, "no pod shop/web runs on this node"),
    (["--", "/nonexistent"], 127, "/nonexistent")])
def test_a_wrong_command_line(tmp_path, flags, status, message):
    assert message in process.pmuctl(*CLOCK, *flags, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
