"""pmuctl compare: intervals, verdicts, explanations and gates, on each kind of input."""
import json
import random
import re

import pytest
from scipy import optimize, stats

from support import process, runs, sim
from support.fleet import TYPICAL
from support.runs import compare, record, stat_json

# A quarter more cycles for each instruction, all of them in the backend.
MISSING = {**TYPICAL, "ipc": 1.6 / 1.25, "retiring": 0.25 / 1.25, "bad_speculation": 0.1 / 1.25,
           "frontend_bound": 0.2 / 1.25, "l2_mpki": 8}


def counts(cycles, ipc=1.6, **more):
    return [{"cpu_cycles": count, "inst_retired": count * ipc, **more} for count in cycles]


def noisy(mean, deviation, count, seed):
    draw = random.Random(seed)
    return [draw.gauss(mean, deviation) for _ in range(count)]


def interval_of(entry):
    return entry["low"], entry["high"]


def welch(a, b):
    """The two changes at which SciPy's own test gives p = 0.05."""
    mean = sum(a) / len(a)
    difference = sum(b) / len(b) - mean

    def p_value(shift):
        return stats.ttest_ind([value - shift for value in b], a, equal_var=False).pvalue - 0.05

    return tuple(optimize.brentq(p_value, difference, difference + side * 1e3 * mean) / mean
                 for side in (-1, 1))


@pytest.mark.parametrize("sizes, deviations", [((2, 2), (1, 9)), ((3, 12), (8, 1)), ((10, 10), (2, 2)),
                                               ((200, 5), (1, 3))])
def test_on_repeats_the_interval_is_scipys(tmp_path, sizes, deviations):
    a, b = (noisy(mean * 1e9, deviation * 1e7, size, size + deviation)
            for mean, size, deviation in zip((1, 1.03), sizes, deviations))
    found = compare(stat_json(tmp_path / "a", counts(a)), stat_json(tmp_path / "b", counts(b)))
    assert interval_of(found["events"]["cpu_cycles"]) == pytest.approx(welch(a, b), rel=1e-7)


@pytest.mark.parametrize("mean, deviation, flags, verdict", [
    (1.03, 0.001, [], "higher"), (0.97, 0.001, [], "lower"), (1.005, 0.001, [], "same"),
    (1, 0.05, [], "unknown"),
    (1.03, 0.001, ["--margin=5%"], "same"), (1.005, 0.001, ["--margin=0.1%"], "higher")])
def test_verdicts(tmp_path, mean, deviation, flags, verdict):
    found = compare(stat_json(tmp_path / "a", counts(noisy(1e9, deviation * 1e9, 8, 1))),
                    stat_json(tmp_path / "b", counts(noisy(mean * 1e9, deviation * 1e9, 8, 2))), *flags)
    assert found["events"]["cpu_cycles"]["verdict"] == verdict
    assert ("times the data would decide" in found["summary"]) == (verdict == "unknown")


def test_the_data_that_it_asks_for_decides(tmp_path):
    a, b = [0.98e9, 1.02e9] * 5, [0.99e9, 1.03e9] * 5
    factor = round(compare(stat_json(tmp_path / "a", counts(a)),
                           stat_json(tmp_path / "b", counts(b)))["events"]["cpu_cycles"]["more_data"])
    assert factor == 4
    found = compare(stat_json(tmp_path / "a", counts(a * factor)),
                    stat_json(tmp_path / "b", counts(b * factor)))
    assert found["events"]["cpu_cycles"]["verdict"] == "higher"


def test_single_runs_and_zeros_give_no_false_verdict(tmp_path):
    found = compare(stat_json(tmp_path / "a", counts([1e9])), stat_json(tmp_path / "b", counts([2e9])))
    assert found["events"]["cpu_cycles"] == {"a": 1e9, "b": 2e9, "change": 1, "low": None, "high": None,
                                             "verdict": "unknown", "more_data": None}
    assert "single run" in found["notes"][0]
    found = compare(stat_json(tmp_path / "a", counts([1e9] * 3, never=0, new=0)),
                    stat_json(tmp_path / "b", counts([1e9] * 3, never=0, new=5)))["events"]
    assert (found["never"]["verdict"], found["new"]["verdict"], found["new"]["change"]) == ("same", "higher",
                                                                                            None)


@pytest.mark.parametrize("condition, status, words", [
    ("cpu_cycles>+2%", 1, "met: the change is +3.0%"), ("cycles > 5 %", 0, ""), ("IPC<-1%", 0, ""),
    ("cpu_cycles>+3%", 1, "cannot be judged without more data"), ("cpu_cycels>+5%", 1, "neither run has"),
    ("ipc<5%", 2, "write 'ipc<-5%'"), ("ipc>0.05", 2, "not of the form"), ("ipc", 2, "in quotes")])
def test_a_gate_passes_only_what_it_can_judge(tmp_path, condition, status, words):
    done = process.pmuctl("compare", stat_json(tmp_path / "a", counts([0.999e9, 1e9, 1.001e9])),
                          stat_json(tmp_path / "b", counts([1.029e9, 1.03e9, 1.031e9])), "--fail-if",
                          condition,
                          status=status)
    assert words in done.stderr


@pytest.mark.parametrize("name", ["cpu_cycles", "ipc", "elapsed_seconds"])
@pytest.mark.parametrize("value", ['"5"', "null"])
def test_a_value_that_is_no_number_is_not_taken_for_zero(tmp_path, name, value):
    a, b = (stat_json(tmp_path / side, counts([1e9] * 3)) for side in "ab")
    b.write_text(re.sub(rf'("{name}": )[^,}}]+', rf"\1{value}", b.read_text()))
    assert f'{b}: "{name}" is not a number' in process.pmuctl("compare", a, b, status=1).stderr


def test_a_command_that_failed_does_not_pass_as_faster(tmp_path):
    found = compare(stat_json(tmp_path / "a", counts([1e9] * 3)),
                    stat_json(tmp_path / "b", counts([1e6] * 3), exit_status=139), "--fail-if=cpu_cycles>+5%",
                    status=1)
    assert "a command failed" in found["gates"][0]["reason"]


GATE = "--fail-if=cpu_cycles>+5%"


def test_two_commands_that_failed_do_not_pass(tmp_path):
    runs = (stat_json(tmp_path / side, counts([1e9] * 3), exit_status=2) for side in "ab")
    assert "a command failed" in compare(*runs, GATE, status=1)["gates"][0]["reason"]


def with_end(path, command_seconds):
    """Makes it the recording of a command."""
    head, *lines, _ = process.run("zstdcat", path).stdout.splitlines()
    head, end = {**json.loads(head), "command": ["a"]}, {"exit_status": 0, "command_seconds": command_seconds}
    process.run("zstd", "-f", "-o", path,
                input="\n".join([json.dumps(head), *lines, f"end {json.dumps(end)}\n"]))
    return path


def test_totals_stay_when_the_warm_up_is_trimmed(tmp_path):
    a, b = (with_end(record(tmp_path / str(seconds), seconds), seconds) for seconds in (20, 40))
    found = compare(a, b, "--from=10s", GATE, status=1)
    assert found["events"]["cpu_cycles"]["change"] == pytest.approx(30 / 10 - 1, abs=0.01)
    assert found["summary"].endswith("That is from a single run, and another may differ.")


@pytest.mark.parametrize("command_seconds, flags", [(0, []), (30, []), (10, ["--to=5s"])],
                         ids=["stopped", "the daemon died", "trimmed"])
def test_a_part_of_a_command_does_not_pass_for_the_whole(tmp_path, command_seconds, flags):
    a, b = with_end(record(tmp_path / "a", 10), 10), with_end(record(tmp_path / "b", 10), command_seconds)
    found = compare(a, b, GATE, "--fail-if=ipc<-5%", *flags, status=1)
    assert [gate["passed"] for gate in found["gates"]] == [False, True]
    assert "B does not cover its command" in " ".join(found["notes"])


def test_time_that_was_recorded_after_the_command_widens_the_interval(tmp_path):
    a, b = (with_end(record(tmp_path / str(seconds), 6), seconds) for seconds in (5.2, 5.9))
    cycles = compare(a, b, GATE, status=1)["events"]["cpu_cycles"]
    assert cycles["verdict"] == "unknown" and cycles["high"] > 5.9 / 5.2 - 1


def test_a_command_that_stat_stopped_does_not_pass(tmp_path):
    for name, seconds in (("a", 0.05), ("b", 30)):
        sim.pmuctl({"preset": "v2"}, "stat", "-r2", "-d", 0.3 if name == "b" else 30, "--json", "-o",
                   tmp_path / name, f"--path.runtime={tmp_path}", "--", "sleep", seconds)
    found = compare(tmp_path / "a", tmp_path / "b", "--fail-if=cpu_cycles>+9999%",
                    "--fail-if=elapsed_seconds>+9999%", status=1)
    assert [gate["passed"] for gate in found["gates"]] == [False, False]
    assert (found["a"]["whole"], found["b"]["whole"]) == (True, False)


def test_a_sleep_in_perfs_intervals_counts_as_nothing(tmp_path):
    def write(name, line):
        (tmp_path / name).write_text("".join(
            f"{second}.000000000,{'2000,,cycles,1000,100.00' if second <= 10 else line},,\n"
            for second in range(1, 21)))
        return tmp_path / name

    busy = write("busy", "2000,,cycles,1000,100.00")
    asleep, crowded_out = (write(share, f"<not counted>,,cycles,0,{share}") for share in ("100.00", "0.00"))
    assert [compare(run, busy, "--cpu=neoverse-v2")["events"]["cpu_cycles"]["a"]
            for run in (asleep, crowded_out)] == [1000, 2000]


def test_a_folder_cannot_mix_user_time_with_all(tmp_path):
    for name, event in (("a", "cycles"), ("b", "cycles:u")):
        (tmp_path / name).write_text(f"2000,,{event},1000,100.00,,\n")
    assert "another core, kind or mode" in process.pmuctl("compare", "--cpu=neoverse-v2", tmp_path, tmp_path,
                                                          status=1).stderr


def test_a_cgroup_counts_nothing_before_it_is_made(tmp_path):
    group = {"path": "/a.service", "cpus": "0"}
    always = record(tmp_path / "a", 60, "--cgroups=/*", cgroups={"groups": [group]})
    late = record(tmp_path / "b", 60, "--cgroups=/*", cgroups={"groups": []},
                  events=[{"at": 30, "cgroups": {"groups": [group]}}])
    found = compare(always, late, "--cgroup=/a.service")
    assert found["events"]["cpu_cycles"]["change"] == pytest.approx(-0.5, abs=0.05)


def test_a_cache_regression_is_backend_bound_with_l2_misses_up(tmp_path):
    found = compare(record(tmp_path / "a"), record(tmp_path / "b", workload={"busy": MISSING}))
    assert found["cause"] == "backend_bound"
    assert found["summary"].endswith("IPC is down 20.0%, mostly backend-bound, with L2 misses up 100% per "
                                     "instruction.")
    assert found["cycles"] == pytest.approx({"instructions": -0.2, "backend_bound": 0.2, "frontend_bound": 0,
                                             "bad_speculation": 0, "retiring": 0}, abs=0.003)
    assert "run-to-run noise" in found["notes"][0]


def test_a_longer_path_is_more_instructions_at_the_same_ipc(tmp_path):
    found = compare(record(tmp_path / "a"), record(tmp_path / "b", workload={"busy": {"ghz": 2.5 * 1.1}}))
    assert found["cause"] == "instructions"
    assert found["summary"] == ("B takes 10.0% more cycles a second than A (+10.0% to +10.0%): "
                                "+10.0% from more instructions, at the same IPC.")


def test_unlike_cores_are_named_and_only_like_things_compared(tmp_path):
    found = compare(record(tmp_path / "a", preset="n1", cpus=2), record(tmp_path / "b", page_size=65536))
    assert {"core": {"a": "neoverse-n1", "b": "neoverse-v2"},
            "cpus": {"a": "2", "b": "4"}}.items() <= found["hosts"].items()
    assert found["hosts"]["page_size"]["b"] == "65536"
    assert {"cpu_cycles",
            "inst_retired"} <= found["events"].keys() and found["metrics"]["l2_mpki"]["verdict"] == "same"
    assert found["not_compared"]["l2d_cache_refill"] == "its meaning differs between cores"


def test_a_name_that_two_configs_define_differently_is_not_compared(tmp_path):
    for name, formula in ("a", "cpu_cycles / inst_retired"), ("b", "2 * cpu_cycles / inst_retired"):
        (tmp_path / "c.json").write_text(json.dumps({"version": 1, "extends": "auto",
                                                     "metrics": {"cpi": {"formula": formula}}}))
        record(tmp_path / name, 5, f"--pmu-config={tmp_path}/c.json")
    assert compare(tmp_path / "a",
                   tmp_path / "b")["not_compared"] == {"cpi": "the configs define it differently"}


def test_warm_up_is_trimmed(tmp_path):
    warming = record(tmp_path / "b", 60, workload={"busy": MISSING},
                     events=[{"at": 20, "workload": {"busy": TYPICAL}}])
    steady = record(tmp_path / "a", 60)
    assert compare(steady, warming)["metrics"]["ipc"]["change"] < -0.02
    assert compare(steady, warming, "--from=25s")["metrics"]["ipc"]["verdict"] == "same"
    assert compare(steady, warming, "--to=5")["metrics"]["ipc"]["change"] == pytest.approx(-0.2, abs=0.001)
    assert "no interval between" in process.pmuctl("compare", steady, warming, "--from=1h", status=1).stderr


def test_a_folder_of_recordings_is_repeats(tmp_path):
    ipcs = {"a": [1.5, 1.6, 1.7], "b": [1.55, 1.65, 1.8]}
    for side, values in ipcs.items():
        (tmp_path / side).mkdir()
        for ipc in values:
            record(tmp_path / side / str(ipc), 5, workload={"busy": {"ipc": ipc}})
    found = compare(tmp_path / "a", tmp_path / "b")
    assert interval_of(found["metrics"]["ipc"]) == pytest.approx(welch(*ipcs.values()), rel=1e-3)
    assert found["notes"] == []


def test_repeats_of_a_short_command_count_every_metric_whole(tmp_path):
    for preset in ("v2", "guest"):
        done = sim.pmuctl({"preset": preset}, "stat", "--json", "--repeat=40",
                          f"--path.runtime={tmp_path}/none",
                          "--", "sh", "-c", f"echo >>{tmp_path}/{preset}")
        result = json.loads(done.stdout)
        core, = result["cores"]
        assert len(result["runs"]) == len((tmp_path / preset).read_text()) == 40
        assert core["estimated"] == {} and len(core["metrics"]) == 16
        # A split metric's events come from runs of different lengths.
        exact = core["metrics"].keys() - core["split"]
        assert ("l2_mpki" in exact) == (preset == "v2")
        assert {name: core["metrics"][name] for name in exact & TYPICAL.keys()} == \
            pytest.approx({name: TYPICAL[name] for name in exact & TYPICAL.keys()}, rel=0.01)
        (tmp_path / f"{preset}.json").write_text(done.stdout)
    assert compare(tmp_path / "v2.json", tmp_path / "v2.json")["metrics"]["l2_mpki"]["verdict"] == "same"


def test_repeats_stop_when_the_command_starts_to_fail(tmp_path):
    done = sim.pmuctl({}, "stat", "--json", "--repeat=9", f"--path.runtime={tmp_path}/none", "--", "mkdir",
                      tmp_path / "d", status=1)
    assert [run["exit_status"] for run in json.loads(done.stdout)["runs"]] == [0, 1]


def perf(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_appended_runs_of_perf_stat_are_repeats(tmp_path):
    cycles = {"a": [1000000, 1010000, 990000], "b": [1100000, 1120000, 1090000, 1110000]}
    a, b = (perf(tmp_path, side, "".join(f"# started on Mon\n\n{count},,cycles:u,9,100.00,,\n"
                                         "2000000,,instructions:u,9,100.00,,\n"
                                         for count in values)) for side, values in cycles.items())
    found = compare("--cpu=neoverse-v2", a, b)
    assert interval_of(found["events"]["cpu_cycles"]) == pytest.approx(welch(*cycles.values()), rel=1e-7)
    assert (found["metrics"]["ipc"]["verdict"], found["events"]["inst_retired"]["verdict"]) == ("lower",
                                                                                                "same")
    mixed = compare("--cpu=neoverse-v2", a, stat_json(tmp_path / "c", counts([1e6] * 2)))
    assert mixed["not_compared"]["cpu_cycles"] == "one run counted user time only"


def test_the_spread_of_perf_stat_r_gives_the_interval(tmp_path):
    a, b = (perf(tmp_path, str(count), f""" Performance counter stats for './a' (6 runs):

         {count:,}      cycles                    ( +-  0.50% )
         2,000,000      instructions              #    2.00  insn per cycle           ( +-  0.00% )

            1.0023 +- 0.0004 seconds time elapsed  ( +-  0.04% )
""") for count in (1000000, 1100000))
    found = compare("--cpu=neoverse-v2", a, b)
    errors = 0.005, 0.0055
    degrees = sum(error ** 2 for error in errors) ** 2 / sum(error ** 4 / 5 for error in errors)
    assert interval_of(found["events"]["cpu_cycles"]) == pytest.approx(
        stats.t.interval(0.95, degrees, 0.1, sum(error ** 2 for error in errors) ** 0.5), rel=1e-6)
    assert (found["metrics"]["ipc"]["verdict"], found["metrics"]["elapsed_seconds"]["verdict"]) == ("lower",
                                                                                                    "same")


def test_intervals_of_perf_stat_are_weighted(tmp_path):
    rows = [(4e9, 2e9) if second % 2 else (1e9, 3e9) for second in range(3000)]
    file = perf(tmp_path, "a", "".join(f"{second}.000,{cycles:.0f},,cycles,9,100.00,,\n"
                                       f"{second}.000,{instructions:.0f},,instructions,9,100.00,,\n"
                                       for second, (cycles, instructions) in enumerate(rows, 1)))
    found = compare("--cpu=neoverse-v2", file, file)
    assert (found["metrics"]["ipc"]["a"], found["events"]["cpu_cycles"]["a"]) == pytest.approx((1, 2.5e9))
    assert found["metrics"]["ipc"]["verdict"] == "same"


APERF_CONFIG = {"events": {"Instructions": "armv8_pmuv3_0/event=0x8/", "Cycles": "armv8_pmuv3_0/event=0x11/",
                           "Branches": "armv8_pmuv3_0/event=0x10/"},
                "metrics": {"ipc": "Instructions / Cycles", "branch-mpki": "Branches / Instructions * 1000"}}
APERF_LINES = {  # of 4e9 cycles, `n` instructions and 6e6 mispredicts on one CPU, counted half of the time
    "grouped": lambda cpu, n, t: f"{cpu};ipc;2000000000;{n // 2};{t};{t / 2}\n"
                                 f"{cpu};branch-mpki;3000000;{n // 2};{t};{t / 2}\n",
    "ungrouped": lambda cpu, n, t: "".join(f"{cpu};{name};{count // 2};{t};{t / 2}\n" for name, count in (
        ("Cycles", 4000000000), ("Instructions", n), ("Branches", 6000000))),
    "old": lambda cpu, n, t: f"{cpu} ipc; {n // 2}; 2000000000;1\n"
                             f"{cpu} branch-mpki; 1000000 2000000; {n // 2};1000\n"}


@pytest.mark.parametrize("kind", APERF_LINES)
def test_aperf_runs(tmp_path, kind):
    for name, instructions in ("a", 6000000000), ("b", 3000000000):
        (tmp_path / name).mkdir()
        (tmp_path / name / "perf_stat.bin").write_bytes(runs.aperf_data(
            "".join(APERF_LINES[kind](cpu, instructions, second + 1) for cpu in (0, 1))
            for second in range(11)))
        if kind != "old":
            (tmp_path / name / "pmu_config.json").write_text(json.dumps(APERF_CONFIG))
    found = compare(tmp_path / "a", tmp_path / "b")
    assert {name: (entry["a"], entry["b"], entry["verdict"]) for name, entry in found["metrics"].items()} == \
        {"ipc": (1.5, 0.75, "lower"), "branch-mpki": (1, 2, "higher")}
    assert {name: entry["a"] for name, entry in found["events"].items()} == pytest.approx(
        {} if kind == "old" else {"cpu_cycles": 8e9, "inst_retired": 12e9, "br_mis_pred": 12e6})


def test_names_stay_text_in_markdown_and_a_terminal(tmp_path):
    name = "a|b <img src=x> @team [x](y) \x1b[2J"
    file = stat_json(tmp_path / "a", counts([1e9, 1.001e9], metrics={name: 1}))
    markdown = process.pmuctl("compare", "--markdown", file, file).stdout
    assert markdown.startswith("**B takes the same cycles as A")
    assert not any(markup in markdown for markup in ("a|b", "<img", "@team", "[x]", "\x1b"))
    assert {line.count("|") for line in markdown.splitlines() if line.startswith("|")} == {7}
    assert "\x1b" not in process.pmuctl("compare", file, file).stdout
