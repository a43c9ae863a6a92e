"""pmuctl eval: each foreign table format, and each shape of saved counts."""
import json
import re
import shutil

import pytest

from support import paths, process
from support.tables import FIXTURES, evaluate

APERF, TELEMETRY, PERF = FIXTURES / "aperf.json", FIXTURES / "telemetry.json", FIXTURES / "perf"
PERF_COUNTS = {"CPU_CYCLES": 1000, "STALL_SLOT": 3000, "armv8_pmuv3_0/event=0x201d/": 70, "BUBBLE": 30,
               "RARE_THING": 8000, "cycles:k": 250, "duration_time": 2, "#slots": 5}


def test_aperf_keeps_its_names_and_scales():
    values, _ = evaluate(APERF, counts={"Instructions": 500, "CYCLES": 1000, "Branches": 2, "r23": 100})
    assert values == {"ipc": 0.5, "wrong-turns-pki": 4, "front-wait": 0.1}


def test_legacy_aperf_sums_by_code():
    counts = {"0x8": 500, "0x11": 2000, "0x121": 1, "0x122": 2}
    assert evaluate(FIXTURES / "aperf-legacy.json", counts=counts) == ({"ipc": 0.25, "odd-pki": 6}, "")


def test_a_later_file_overlays_an_earlier(tmp_path):
    top = tmp_path / "top"
    top.write_text(json.dumps({"events": {"Branches": "cpu/event=0x22/"}, "metrics": {"ipc": "2 * Cycles"}}))
    values, _ = evaluate(APERF, top, counts={"r8": 500, "r11": 1000, "r10": 7, "r22": 1})
    assert values == {"ipc": 2000, "wrong-turns-pki": 2}


@pytest.mark.parametrize("midr, idle", [("0x410fd492", 0.4), ("0x410fd493", 0.6)])
@pytest.mark.parametrize("path", ["", "mapfile.csv", "acme/one"])
def test_a_perf_folder_by_any_path(path, midr, idle):
    values, warnings = evaluate("--cpu", midr, PERF / path, counts=PERF_COUNTS)
    assert values == pytest.approx({"idle_slots": idle, "busy.slots": 1 - idle, "spelt": 0.1, "rare_rate": 4,
                                    "in_kernel": 0.25})
    assert warnings == ""


def test_the_mapfile_takes_the_latest_revision_reached():
    assert evaluate("--cpu", "0x411fd491", PERF, counts=PERF_COUNTS)[0] == {"idle_slots": 0.6}


@pytest.mark.parametrize("midr, words", [("0x410fd400", "no row for MIDR 0x410fd400"),
                                         ("0x410fd0c0", "acme/absent")])
def test_a_core_that_the_tree_lacks(midr, words):
    assert words in process.pmuctl("eval", "--cpu", midr, PERF, "-", input='{"r11": 1}', status=1).stderr


def test_a_folder_copied_out_of_its_tree(tmp_path):
    shutil.copytree(PERF / "acme/one", tmp_path / "one")
    values, warnings = evaluate("--cpu", "0x410fd493", tmp_path / "one", counts=PERF_COUNTS)
    assert values == pytest.approx({"idle_slots": 0.6, "busy.slots": 0.4, "spelt": 0.1, "in_kernel": 0.25})
    assert "rare_rate" in warnings and "rare_thing" in warnings.lower()


def test_uncore_counts_add_up_over_instances():
    values, _ = evaluate(PERF / "acme/soc", counts="""\
10,,acme_mesh_0/mesh.misses/,5,100.00,,
20,,acme_mesh_1/mesh.misses/,5,100.00,,
100,,lookups [acme_mesh_0],5,100.00,,
200,,lookups [acme_mesh_1],5,100.00,,
3,,acme_ddr0/mask=15,id-read/,5,100.00,,
9,,acme_ddr1/mask=15,id-read/,5,100.00,,
""")
    assert values == {"miss_share": 0.1, "gpu.read": 96}


def test_perfs_branches_are_not_aperfs():
    values, warnings = evaluate(APERF, counts="10,,cycles\n5,,instructions\n2,,branches\n")
    assert values == {"ipc": 0.5}
    assert "wrong-turns-pki" in warnings


def test_a_metric_takes_all_of_its_counts_in_one_mode():
    counts = "1000,,cycles,1,100.00\n400,,cycles:u,1,100.00\n100,,instructions:u,1,100.00\n"
    assert evaluate(TELEMETRY, counts=counts)[0] == {"ipc": 0.25}
    values, warnings = evaluate(TELEMETRY, counts="1000,,cycles,1,100.00\n100,,instructions:u,1,100.00\n")
    assert values == {} and "different modes" in warnings
    assert evaluate(TELEMETRY, counts=rows({"cycles:k": 10, "instructions:u": 30}))[0] == {}


def test_kernel_cycles_are_not_all_cycles():
    values, _ = evaluate("--cpu", "neoverse-n1", counts="10,,cycles:k,1,100.00\n5,,instructions:k,1,100.00\n")
    assert values == {"ipc": 0.5}


def rows(counts):
    return "".join(f"{count},,{event},1,100.00,,\n" for event, count in counts.items())


@pytest.mark.parametrize("modes, ipc, kernel", [
    ({"u": (300, 900), "k": (100, 100)}, 1000 / 400, 100 / 400),
    ({"u": (300, 900), "k": (100, 90), "h": (100, 10)}, 1000 / 500, 100 / 500),
    ({"u": (300, 900), "kh": (200, 100), "h": (100, 10)}, 1000 / 500, 200 / 500),
    ({"uH": (300, 900), "kH": (100, 100), "uG": (7, 1), "kG": (9, 1)}, 1000 / 400, 100 / 400),
    ({"H": (300, 900), "G": (100, 100)}, 1000 / 400, None),
    ({"I": (7, 1), "h": (9, 1), "uh": (11, 1), "ukh": (400, 1000)}, 1000 / 400, None)])
def test_modes_add_up_to_the_whole(modes, ipc, kernel):
    counts = {f"{event}:{mode}": count for mode, pair in modes.items()
              for event, count in zip(("cycles", "instructions"), pair)}
    values, warnings = evaluate("--cpu", "neoverse-n1", counts=rows(counts))
    assert (values["ipc"], values.get("kernel_cycles_ratio")) == (ipc, kernel)
    assert "mode" not in warnings


def test_a_value_of_one_mode_among_several_says_so():
    counts = {"cycles:u": 400, "instructions:u": 100}
    assert "mode" not in evaluate(TELEMETRY, counts=rows(counts))[1]
    values, warnings = evaluate(TELEMETRY, counts=rows(counts | {"cycles:k": 600}))
    assert values == {"ipc": 0.25} and "ipc covers only user mode" in warnings


def test_a_formula_with_a_mode_that_we_cannot_count_is_left_out(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps([
        {"MetricName": name, "MetricExpr": f"CPU_CYCLES:{name} / CPU_CYCLES"} for name in ("h", "k")]))
    values, warnings = evaluate(tmp_path / "t.json", counts={"cycles": 8, "cycles:k": 2, "cycles:h": 1})
    assert values == {"k": 0.25} and "metrics.h:" in warnings


CYCLES = {"armv8_little/cpu_cycles/": 100, "armv8_big/cpu_cycles/": 400}


@pytest.mark.parametrize("counts, ipc, says", [
    (CYCLES | {"armv8_little/instructions/": 200, "armv8_big/inst_retired/": 800}, 1000 / 500, None),
    (CYCLES | {"instructions": 1000}, 1000 / 500, None),
    ({"armv8_pmuv3_0/r11/": 400, "instructions": 1000}, 1000 / 400, None),
    ({"armv8_cortex_a76/r11/": 400, "instructions": 1000}, None, "is left out: no PMU has all its counts"),
    ({"apple_firestorm_pmu/cycles:u/": 400, "apple_firestorm_pmu/instructions:u/": 1000}, 2.5, None),
    (CYCLES | {"cpu/event=8/": 1000, "armv8_big/r8/": 800}, 1000 / 500, None),
    (CYCLES | {"armv8_little/r8/": 50, "armv8_big/r8/": "<not supported>"}, 50 / 100,
     "is of armv8_little only: there is no count of inst_retired on armv8_big"),
    (CYCLES | {"armv8_big/r8/": 100}, 100 / 400, "is of armv8_big only"),
    ({"armv8_big/r11/": 400, "armv8_big/r8/": 100, "armv8_little/r11/": "<not counted>"}, 100 / 400, None),
    ({"armv8_big/r11/": 400, "armv8_little/r8/": 100}, None, "is left out: no PMU has all its counts"),
    ({"cycles": 500, "armv8_big/r8/": 100, "armv8_little/r8/": "<not supported>"}, None,
     "is left out: no PMU has all its counts: there is no count of inst_retired on armv8_little")])
def test_a_ratio_is_of_sums_over_the_same_pmus(counts, ipc, says):
    values, warnings = evaluate("--cpu", "neoverse-n1", counts=rows(counts))
    assert values.get("ipc") == ipc
    assert f"ipc {says}" in warnings if says else "ipc" not in warnings


def test_an_uncore_ratio_is_of_the_same_instances():
    counts = {"acme_mesh_0/mesh.misses/": 10, "acme_mesh_0/lookups/": 40, "acme_mesh_1/lookups/": 60}
    values, warnings = evaluate(PERF / "acme/soc", counts=rows(counts))
    assert values == {"miss_share": 10 / 40} and "is of acme_mesh_0 only" in warnings


def test_what_cannot_be_computed_is_absent_and_named():
    values, warnings = evaluate(TELEMETRY, counts="0,,r11\n5,,r8\n<not counted>,,r24,0,0.00\n")
    assert values == {}
    assert "stall_backend" in warnings and "back_wait" in warnings and "ipc" in warnings


RUN = "# started on Monday\n"


@pytest.mark.parametrize("counts", [
    "1.0,100,,cycles,1,100.00\n1.0,200,,instructions,1,100.00\n"
    "2.0,100,,cycles,1,100.00\n2.0,<not counted>,,instructions,0,0.00\n",
    "1.0,100,,cycles,1,100.00\n1.0,200,,instructions,1,100.00\n2.0,100,,cycles,1,100.00\n2.0,2",
    "CPU0,100,,cycles,1,100.00\nCPU1,900,,cycles,1,100.00\n"
    "CPU0,200,,instructions,1,100.00\nCPU1,<not counted>,,instructions,0,100.00\n",
    RUN + rows({"cycles": 100, "instructions": 200}) + RUN + rows({"cycles": 900, "r24": 5}),
    RUN + "1.0,100,,cycles,1,100.00\n1.0,200,,instructions,1,100.00\n"
    + RUN + "3.0,400,,cycles,1,100.00\n3.0,75,,r24,1,100.00\n"],
    ids=["not counted", "cut off", "on one CPU", "appended runs", "appended intervals"])
def test_only_counts_of_the_same_time_and_place_are_divided(counts):
    values, warnings = evaluate(TELEMETRY, counts=counts)
    assert values["ipc"] == pytest.approx(2) and "% of the recording" in warnings


def test_runs_with_no_event_in_common_give_no_ratio():
    values, warnings = evaluate(TELEMETRY, counts=RUN + rows({"r11": 100}) + RUN + rows({"r8": 200}))
    assert values == {} and "no run, interval or CPU has all its counts" in warnings


def test_a_rate_is_of_the_time_in_which_its_event_was_counted():
    counts = ("1.0,10,,r8fff,1,50.00\n2.0,<not counted>,,r8fff,0,0.00\n"  # no counter was free
              "3.0,<not counted>,,r8fff,0,100.00\n4.0,20,,r8fff,1,50.00\n")  # the task slept
    per_second_awake, seconds_awake = 30 / 2, 3
    assert evaluate("--cpu", "0x410fd493", PERF, counts=counts)[0]["rare_rate"] == \
        pytest.approx(per_second_awake * seconds_awake / 4 / 1000)


@pytest.mark.parametrize("little, big, ipc", [(10, 90, (50 + 2700) / (100 + 900)), (100, 100, 3500 / 2000)])
def test_perfs_scaling_of_a_task_on_two_kinds_of_core_is_undone(little, big, ipc):
    counts = (f"1000,,armv8_cortex_a55/cycles/,1,{little}\n1000,,armv8_cortex_a76/cycles/,1,{big}\n"
              f"500,,armv8_cortex_a55/r8/,1,{little}\n3000,,armv8_cortex_a76/r8/,1,{big}\n")
    assert evaluate("--cpu", "cortex-a76", counts=counts)[0]["ipc"] == pytest.approx(ipc)


def test_a_long_recording_is_read_as_a_stream(tmp_path):
    interval = "".join(f"T.000123456,CPU{cpu},{count},,{event},1000000000,100.00,,\n" for cpu in range(192)
                       for event, count in (("cycles", 3 * 10**9), ("instructions", 6 * 10**9)))
    with open(tmp_path / "long.csv", "w") as file:
        file.writelines(interval.replace("T", str(second)) for second in range(1, 3200))
    assert (tmp_path / "long.csv").stat().st_size > 64 << 20
    done = process.run("prlimit", f"--data={48 << 20}", paths.pmuctl(), "eval", "--json", TELEMETRY,
                       tmp_path / "long.csv")
    assert json.loads(done.stdout) == {"ipc": 2}


def test_our_own_stat_is_read_with_its_core():
    stat = {
        "elapsed_seconds": 2, "user_only": False, "software": None, "cores": [{
            "pmu": "armv8_pmuv3_0", "midr": "0x410fd4f0", "events": {
                "cpu_cycles": 100, "inst_retired": 250, "op_spec": 400, "op_retired": 300,
                "stall_slot": 400}}]}
    values, _ = evaluate(counts=stat)
    assert (values["ipc"], values["topdown_retiring_ratio"]) == (2.5, 300 / 400 * (1 - 400 / 800))


def test_time_that_goes_back_gives_no_duration():
    counts = "1.001,10,,r8fff,1,100.00\n2.001,10,,r8fff,1,100.00\n1.002,10,,r8fff,1,100.00\n"
    values, warnings = evaluate("--cpu", "0x410fd493", PERF, counts=counts)
    assert values == {} and "goes back in line 3" in warnings


def test_counts_of_other_events_are_an_error():
    done = process.pmuctl("eval", TELEMETRY, "-", input="5,,page-faults,1,100.00\n", status=1)
    assert "page-faults" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("more, says", [("", "perf counted nothing"),
                                        ("5,,page-faults,1,100.00\n", "such as page-faults")])
def test_an_event_that_perf_could_not_count_is_not_called_a_count(more, says):
    counts = "<not supported>,,cycles,0,100.00,,\n" + more
    assert says in process.pmuctl("eval", TELEMETRY, "-", input=counts, status=1).stderr


def test_the_table_for_people():
    done = process.pmuctl("eval", TELEMETRY, "-", input='{"r11": 8, "r8": 4, "r24": 2}')
    assert [line.split(None, 2) for line in done.stdout.splitlines()] == [
        ["ipc", "0.5", "per cycle"], ["back_wait", "25", "percent of cycles"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    shutil.copytree(PERF, tmp_path / "tree")
    (tmp_path / "counts").write_text("1000,,cycles,1,100.00\n3000,,r3f,1,100.00\n")
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    done = process.pmuctl("eval", "--json", "--cpu", "0x411fd490", tmp_path / "tree", tmp_path / "counts")
    assert json.loads(done.stdout) == {"idle_slots": 0.6}


@pytest.mark.parametrize("shape", [["-x,"], ["-x;", "-r2"], ["-j"], ["--no-big-num"]], ids=" ".join)
def test_the_output_of_the_real_perf(tmp_path, shape):
    table, counts = tmp_path / "table.json", tmp_path / "counts"
    table.write_text(json.dumps({"version": 1, "events": {"faults": {"code": 2, "pmu": "software"}},
                                 "metrics": {"n": {"formula": "faults"},
                                             "rate": {"formula": "faults / duration_time"}}}))
    process.run("perf", "stat", *shape, "-o", counts, "-e", "faults,duration_time", "sleep", "0.05")
    values, _ = evaluate(table, counts=counts.read_text())
    assert values["n"] > 10 and str(int(values["n"])) in counts.read_text()
    nanoseconds = re.search(r"(\d+)[^a-z\n]*(unit[^a-z]*)?ns\b", counts.read_text())[1]
    # Plain text has the elapsed time too, which Linux 6.12's perf measures apart.
    assert values["n"] / values["rate"] == pytest.approx(int(nanoseconds) / 1e9,
                                                         rel=0.1 if shape == ["--no-big-num"] else 1e-6)


def test_a_file_for_another_core_is_not_used():
    values, warnings = evaluate("--cpu", "neoverse-v2", TELEMETRY, counts={"r11": 8, "r8": 4, "r24": 2})
    assert values == {"ipc": 0.5, "backend_stall_ratio": 0.25}
    assert f"{TELEMETRY} is not used" in warnings


def telemetry(path, metrics=None, **product):
    document = json.loads(TELEMETRY.read_text())
    document["product_configuration"] |= product
    document["metrics"] |= {name: {"formula": formula} for name, formula in (metrics or {}).items()}
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("command", [["plan"], ["config", "verify"]])
@pytest.mark.parametrize("revision, cpu, warns", [
    ("2", "0x410fd490", False), ("2", "cobalt-100", False), ("2", "0x410fd493", True),
    ("3", "0x411fd490", False), ("3", "cobalt-100", True), ("3", "0x410fd492", True)])
def test_a_file_from_the_other_side_of_n2s_erratum_is_not_used(tmp_path, command, revision, cpu, warns):
    path = telemetry(tmp_path / "n2.json", part_num="0xd49", minor_revision=revision)
    said = process.pmuctl(*command, "--cpu", cpu, path).stderr
    assert ("is not used" in said or "does not name this core" in said) == warns


@pytest.mark.parametrize("cpu, idle", [("0x410fd490", 2), ("0x6d0fd490", 2), ("0x6d0fd493", 3), ("v2", 3)])
def test_a_test_for_n2s_erratum_takes_cobalt_for_an_n2(tmp_path, cpu, idle):
    early = "strcmp_cpuid_str(0x410fd490) > strcmp_cpuid_str(0x410fd493)"
    (tmp_path / "t.json").write_text(json.dumps([
        {"MetricName": "idle", "MetricExpr": f"STALL_SLOT / CPU_CYCLES - (1 if {early} else 0)"}]))
    assert evaluate("--cpu", cpu, tmp_path / "t.json", counts={"r11": 10, "r3f": 30}) == ({"idle": idle}, "")


@pytest.mark.parametrize("separator, quote", [(",", ""), (";", ""), (",", '"'), ("\t", '"')])
def test_a_mapfile_that_a_spreadsheet_saved(tmp_path, separator, quote):
    mapfile = shutil.copytree(PERF, tmp_path / "tree") / "mapfile.csv"
    cells = [(line.split(",") + [""] * 4)[:4] for line in mapfile.read_text().splitlines()]
    mapfile.write_text("".join(
        separator.join(quote + cell + quote for cell in row) + "\r\n" for row in cells))
    assert evaluate("--cpu", "0x411fd491", mapfile, counts=PERF_COUNTS)[0] == {"idle_slots": 0.6}


def test_all_of_arms_formula_syntax(tmp_path):
    path = telemetry(tmp_path / "t.json", {
        "shifted": "(INST_RETIRED << 0b10) / (CPU_CYCLES >> 1)",
        "spelt": "INST_RETIRED * 1_000 / CPU_CYCLES + 0o10 + 0x1_0 + 2.5e-1"})
    values, _ = evaluate(path, counts={"r11": 9, "r8": 18})
    assert values == {"ipc": 2, "shifted": 72 / 4, "spelt": 2000 + 8 + 16 + 0.25}
    done = process.pmuctl("convert", path, "--to", "perf-json")
    assert "'shifted' is left out" in done.stderr and "<<" not in done.stdout


def test_perfs_standard_entries_need_no_tree(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps([
        {"ArchStdEvent": "backend_bound"}, {"ArchStdEvent": "EXC_FIQ"},
        {"EventName": " WAIT ", "EventCode": "0xc1"},
        {"MetricName": "sum", "MetricExpr": "(L2I_CACHE + EXC_FIQ + WAIT) / CPU_CYCLES"}]))
    counts = {"r11": 100, "r3d": 200, "r27": 1, "r87": 2, "rc1": 4, "#slots": 8}
    assert evaluate(tmp_path / "t.json", counts=counts) == ({"backend_bound": 25, "sum": 0.07}, "")


def test_usage():
    assert "COUNTS" in process.pmuctl("eval", status=2).stderr
