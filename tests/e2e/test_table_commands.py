"""pmuctl list, plan, config show and config verify, and the rules for what a config may hold."""
import json

import jsonschema
import pytest

from support import paths, sim
from support.process import pmuctl

SHIPPED = sorted((paths.ROOT / "config/tables").rglob("*.json")) + \
    sorted((paths.ROOT / "config/examples").glob("*.json"))
SCHEMA = json.loads((paths.ROOT / "config/table.schema.json").read_text())
LEVEL_1 = {f"topdown_{name}_ratio"
           for name in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")}
EVERYWHERE = {"ipc", "kernel_cycles_ratio", "l1i_mpki", "l1d_mpki", "l2_mpki"}
DEFAULT = EVERYWHERE | LEVEL_1 | {"frontend_stall_ratio", "backend_stall_ratio", "backend_memory_stall_ratio",
                                  "branch_mpki", "llc_read_mpki", "itlb_mpki", "dtlb_mpki"}
CLEAN = """{
  "version": 1,
  "events": {"refills": {"code": "0x11", "help": "Größe"}},
  "metrics": {"per_instruction": {"formula": "refills / inst_retired"}}
}
"""


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="config.json"):
        if isinstance(content, dict):
            content = json.dumps({"version": 1, **content}, indent=1)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name
    return write_file


def plan(*arguments, cpu="neoverse-v2"):
    return json.loads(pmuctl("plan", "--json", "--cpu", cpu, *arguments).stdout)


def show(*arguments, cpu="neoverse-v2"):
    return json.loads(pmuctl("config", "show", "--cpu", cpu, *arguments).stdout)


def events_of(planned):
    return {event for group in planned["groups"] for event in group}


def formulas(**metrics):
    return {name: {"formula": formula} for name, formula in metrics.items()}


def test_every_shipped_file_verifies_and_fits_the_schema():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for path in SHIPPED:
        assert ": OK" in pmuctl("config", "verify", path).stdout
        jsonschema.Draft202012Validator(SCHEMA).validate(json.loads(path.read_text()))
    pmuctl("config", "verify", *SHIPPED)


@pytest.mark.parametrize("cpu, metrics", [
    *((cpu, DEFAULT)
      for cpu in ("v1", "n2", "0x410fd490", "cobalt-100", "Neoverse V2", "n3", "v3", "410fd830")),
    *((cpu, DEFAULT - LEVEL_1 - {"backend_memory_stall_ratio"}) for cpu in ("n1", "a55", "a76")),
    *((cpu, EVERYWHERE) for cpu in ("a53", "a72", "a7", "a15")),
    ("a78", DEFAULT - LEVEL_1),
    ("ampereone", DEFAULT - {"frontend_stall_ratio", "llc_read_mpki"}),
    ("tsv110", DEFAULT - {"backend_memory_stall_ratio"}),
    ("a64fx", EVERYWHERE | {"frontend_stall_ratio", "backend_stall_ratio"}),
    ("a9", {"ipc", "l1i_mpki", "l1d_mpki"}),
    *((cpu, EVERYWHERE - {"l2_mpki"} | {"branch_mpki", "itlb_mpki", "dtlb_mpki"})
      for cpu in ("m1", "apple-m2")),
])
def test_default_set_of_a_core(cpu, metrics):
    planned = plan("--counters=6", cpu=cpu)
    assert set(planned["together"]) == metrics
    assert {omitted["name"] for omitted in planned["omitted"]} == DEFAULT - metrics
    assert len(planned["groups"]) <= 5 and planned["split"] == [] and planned["series"] <= 150


def test_list():
    found = json.loads(pmuctl("list", "events", "--cpu=n1", "--search", "WALKS data", "--json").stdout)
    assert [(event["name"], event["code"]) for event in found["events"]] == [("dtlb_walk", "0x34")]
    assert "branch_miss_ratio = br_mis_pred_retired / br_retired" in pmuctl("list", "--cpu=v2").stdout
    mix = json.loads(pmuctl("list", "metrics", "--cpu=v2", "--metric-sets=mix", "--json").stdout)["metrics"]
    assert {metric["name"] for metric in mix} == \
        {f"{kind}_ops_ratio" for kind in "load store integer float simd sve branch crypto".split()}
    assert {"name": "neoverse-v2", "midr": "0x410fd4f0", "table": "neoverse-v2"} in \
        json.loads(pmuctl("list", "cpus", "--json").stdout)["cpus"]
    assert "software" in pmuctl("list", "tables").stdout
    sets = json.loads(pmuctl("list", "sets", "--cpu=v2", "--json").stdout)["sets"]
    assert {"name": "mix", "metrics": 8} in sets


@pytest.mark.parametrize("arguments, says", [
    (["plan", "--cpu=neoverse-v9x"], "nearest name is 'neoverse-v"),
    (["plan", "--counters=0"], "from 1 to"),
    (["plan", "--metric-sets=default,cahce"], "nearest is 'cache'"),
    (["list", "event"], "nearest is 'events'"),
    (["config", "verify"], "at least one file"),
])
def test_wrong_usage(arguments, says):
    assert says in pmuctl(*arguments, status=2).stderr


@pytest.mark.parametrize("with_metrics", [False, True])
def test_one_code_under_twenty_names_takes_five_groups(write, with_metrics):
    names = [f"c{i}" for i in range(20)]
    metrics = formulas(**{f"m{name}": f"{name} / cpu_cycles" for name in names if with_metrics})
    planned = plan(write({"events": {name: {"code": "0x11"} for name in names}, "metrics": metrics}))
    assert len(planned["groups"]) == 5
    assert events_of(planned) == {"cpu_cycles", "inst_retired", *names}


def test_imported_names_for_cycles_share_its_counter_even_when_saved(write):
    foreign = write(json.dumps({"events": {"Cycles": "armv8_pmuv3_0/event=0x11/",
                                           "Work": "armv8_pmuv3_0/event=0x8/"},
                                "metrics": {"per-cycle": "Work / Cycles", "bad": "Work / Nope"}}))
    for path in foreign, write(show(foreign), "saved.json"):
        assert plan(path)["groups"] == plan()["groups"]
        assert set(plan(path)["together"]) == DEFAULT | {"per-cycle"}
    assert "metrics.bad: unknown name 'Nope'" in pmuctl("plan", foreign).stderr


def test_sets(write):
    path = write({"events": {"a": {"code": 1}, "b": {"code": 2}, "c": {"code": 3, "counted": False}},
                  "metrics": {"plain": {"formula": "a / cpu_cycles"},
                              "rare": {"formula": "b / cpu_cycles", "sets": ["Mine"]}}})
    assert events_of(plan(path)) == {"cpu_cycles", "inst_retired", "a"}
    assert plan(path, "--metric-sets=mine")["together"] == ["ipc", "rare"]
    assert plan("--pmu-config", path, "--metric-sets=all")["together"] == ["ipc", "plain", "rare"]


def test_later_files_overlay_and_match_limits_a_file(write):
    first = write({"extends": "auto", "events": {"x": {"code": 1}}, "metrics": formulas(m="x / cpu_cycles"),
                   "remove": {"events": ["stall_slot"], "metrics": ["l2_mpki"]}}, "first.json")
    second = write({"match": [{"implementer": "0x41", "part": "0xd4f"}], "events": {"X": {"code": 2}},
                    "metrics": formulas(n="2 * m")}, "second.json")
    assert show(first, second)["events"]["x"]["code"] == "0x2"
    assert show(first, second, cpu="v1")["events"]["x"]["code"] == "0x1"
    assert set(plan(first, second)["together"]) == \
        DEFAULT - {"l2_mpki", "topdown_retiring_ratio", "topdown_bad_speculation_ratio"} | {"m", "n"}
    pmuctl("config", "verify", first, second)
    pmuctl("config", "verify", second, status=1)


def test_a_file_for_another_core_leaves_the_builtin_table(write):
    path = write({"match": [{"implementer": 65, "part": "0xd49", "last_revision": "r0p2"}]})
    assert plan(path, cpu="0x410fd492")["together"] == ["ipc"]
    assert set(plan(path, cpu="0x410fd493")["together"]) == DEFAULT
    assert "is not used" in pmuctl("plan", "--cpu=v2", path).stderr


@pytest.mark.parametrize("cpu", ["v3", "0x6d0fd490", "a9", "m1", "0x510f8000", "generic"])
def test_a_shown_table_loads_again_the_same(write, cpu):
    example = paths.ROOT / "config/examples/lock-contention.json"
    shown = show(example, cpu=cpu)
    saved = write(shown)
    jsonschema.Draft202012Validator(SCHEMA).validate(shown)
    assert show(saved, cpu=cpu) == shown
    for key in "groups", "together":
        assert plan(saved, "--metric-sets=all", cpu=cpu)[key] == \
            plan(example, "--metric-sets=all", cpu=cpu)[key]


def test_the_daemons_config_loads_again_the_same(write):
    def run(*flags):
        with sim.Daemon({"preset": "big-little", "speed": 100}, *flags) as daemon:
            metrics = daemon.scrape_until(lambda scrape: len(scrape.select("pmu_ipc")) == 2)
            return daemon.get("/config").text, metrics.by("pmu_config_info", "sha256")
    text, hashes = run("--pmu-config", paths.ROOT / "config/examples/lock-contention.json")
    assert len(json.loads(text)["tables"]) == 2
    assert run("--pmu-config", write(text)) == (text, hashes)


@pytest.mark.parametrize("content", [
    b"\xef\xbb\xbf" + CLEAN.encode(),
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    ("\ufeff" + CLEAN).encode("utf-16-be"),
    CLEAN.replace('"refills"', '"REFILLS"'),
    CLEAN.replace('"0x11"', "17"),
    CLEAN.replace('"0x11"', '"17"'),
    CLEAN.replace('"0x11"', '"017"'),
    CLEAN.replace('"0x11"', '"0X0011"'),
], ids=range(9))
def test_files_read_the_same_however_they_are_saved(write, content):
    assert show(write(content, "variant.txt")) == show(write(CLEAN))


def with_formula(formula):
    return CLEAN.replace("refills / inst_retired", formula)


FAULTS = {
    "duplicate key": (CLEAN.replace('"code"', '"code": 1, "code"'), ":3: duplicate object key"),
    "duplicate name": (CLEAN.replace('{"refills"', '{"Refills": {"code": 1}, "refills"'), "duplicate name"),
    "self": (with_formula("1 + per_instruction"), ":4: metrics.per_instruction.formula: the metric "
             "'per_instruction' refers to itself"),
    "field": (CLEAN.replace('"help"', '"hlep"'),
              ":3: events.refills.hlep: unknown field; the nearest is 'help'"),
    "name": (with_formula("refils"), "unknown name 'refils'; the nearest is 'refills'"),
    "not extended": (with_formula("stall_backend"), 'add "extends": "auto"'),
    "depth": (with_formula("(" * 65 + "refills" + ")" * 65), "more than 64 deep"),
    "length": (with_formula("refills + " * 100000 + "1"), "shorten it"),
    "wide": (CLEAN.replace("0x11", "0x10000"), "too wide"),
    "negative": (CLEAN.replace('"0x11"', "-1"), "whole number"),
    "fraction": (CLEAN.replace('"0x11"', "1.5"), "whole number"),
    "no code": (CLEAN.replace('"code": "0x11", ', ""), '"code" is missing'),
    "mode": (CLEAN.replace('"code"', '"mode": "kernal", "code"'), "nearest is 'kernel'"),
    "terms": (CLEAN.replace('"code"', '"terms": "a=b", "code"'), "'a=b' must be"),
    "extends": (CLEAN.replace("1,", '1, "extends": "neoverse_v2",', 1), "nearest is 'neoverse-v2'"),
    "remove": ({"extends": "auto", "remove": {"metrics": ["l2_mpk"]}}, "nearest is 'l2_mpki'"),
    **{f"name after {known}": ({"extends": "auto", "metrics": {"m": {"formula": f"{known} / inst_retird"}}},
                               "unknown name 'inst_retird'")
       for known in ("fetch_bubble", "#slots", "#of_the_host")},
    "version": (CLEAN.replace("1,", "2,", 1), "only version 1"),
    "no version": (CLEAN.replace('"version": 1,', ""), '"version" is missing'),
    "control": (CLEAN.replace("per_instruction", "a\\u001b[2J"), "control characters"),
    "cut": (CLEAN[:60], ":3: not valid JSON"),
    "empty": ("", "the file is empty"),
    "last comma": (CLEAN.replace("}}\n}", "}},\n}"), "remove the comma before it"),
    "comment": ("// mine\n" + CLEAN, "JSON has no comments"),
    "curly quotes": (CLEAN.replace('"0x11"', "\u201c0x11\u201d"), "straight double quotes"),
    "latin-1": (CLEAN.encode("latin-1"), "save the file as UTF-8"),
    "brackets": ("[" * 100000, "config.json"),
    "entries": ({"events": {f"e{i}": {"code": 1} for i in range(8193)}}, "more than 8192"),
    "entries in all": ({"tables": 3 * [{"events": {f"e{i}": {"code": 1} for i in range(6000)}}]}, "in all"),
    "identifier": ({"events": {"e": {"code": 1, "identifier": "(" * 40 + "a" + "+)" * 40}}}, "short regular"),
    "size": (CLEAN + " " * (16 << 20), "16 MiB"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_errors_that_say_where_and_what(write, fault):
    content, says = FAULTS[fault]
    path = write(content)
    errors = pmuctl("config", "verify", path, status=1).stderr
    assert says in errors and str(path) in errors and "\x1b" not in errors
    assert says in pmuctl("plan", "--cpu=v2", path, status=1).stderr


def test_the_width_of_a_code_depends_on_the_core(write):
    path = write(CLEAN.replace("0x11", "0x100"))
    pmuctl("config", "verify", "--cpu=n1", path)
    for cpu in "a15", "m1":
        assert "8 bits" in pmuctl("config", "verify", "--cpu", cpu, path, status=1).stderr


def test_x86_events_are_an_error_on_an_arm_core(write):
    path = write('{"events": {"Cycles": "cpu/event=0x3c,umask=0x0/"},'
                 '"metrics": {"hz": "Cycles / duration_time"}}')
    for command in ["config", "verify"], ["plan"]:
        assert "x86 event" in pmuctl(*command, "--cpu=v2", path, status=1).stderr


def test_verify_says_that_a_tree_needs_a_core():
    tree = paths.FIXTURES / "import/perf"
    assert "give --cpu" in pmuctl("config", "verify", tree).stderr
    assert not pmuctl("config", "verify", "--cpu=0x410fd493", tree).stderr


def test_a_list_of_events_spoils_neither_a_group_nor_the_ipc_of_cortex_a9(write):
    events = [{"name": "INST_RETIRED", "code": 8}, {"name": "CHAIN", "code": 30}, {"name": "ODD", "code": 80}]
    path = write(json.dumps({"_type": "Events", "events": events}))
    assert events_of(plan(path)) & {"chain", "odd"} == {"odd"}
    assert [show(path, cpu=cpu)["events"]["inst_retired"]["code"] for cpu in ("a9", "a15")] == ["0x68", "0x8"]


def test_spaces_around_the_name_of_a_table_are_ignored(write):
    assert plan(write({"extends": " Auto "}))["groups"] == plan()["groups"]


@pytest.mark.parametrize("pmu, warns", [("arm_cmn_*", False), ("software", False), ("armv8_pmuv3*", True)])
def test_verify_warns_of_a_plain_count_only_on_a_core(write, pmu, warns):
    path = write({"events": {"a": {"code": 1, "pmu": pmu}}, "metrics": {"count": {"formula": "64 * a"}}})
    assert ("plain count" in pmuctl("config", "verify", path).stderr) == warns


@pytest.mark.parametrize("extends", [{"extends": "auto"}, {}])
@pytest.mark.parametrize("formula, faults", [
    ("inst_retird / cpu_cycls + INST_RETIRD", ["nearest is 'inst_retired'", "nearest is 'cpu_cycles'"]),
    ("#width * inst_retird / cpu_cycls", ["'inst_retird'", "'cpu_cycls'"]),
    ("inst_retird / m", ["'inst_retird'", "refers to itself"])])
def test_verify_reports_every_fault_of_a_formula(write, extends, formula, faults):
    path = write(extends | {"metrics": {"m": {"formula": formula}}})
    errors = json.loads(pmuctl("config", "verify", "--json", path, status=1).stdout)["errors"]
    assert len(errors) == len(faults)
    assert all(any(fault in error["message"] for error in errors) for fault in faults)


def test_verify_keeps_every_fault_of_a_formula_among_other_files(tmp_path):
    base, top = tmp_path / "base.json", tmp_path / "top.json"
    base.write_text(json.dumps({"version": 1, "events": {"apples": {"code": 1}, "pears": {"code": 2}}}))
    top.write_text(json.dumps({"version": 1, "metrics": {"m": {"formula": "aples / peers / apples"}}}))
    errors = json.loads(pmuctl("config", "verify", "--json", base, top, status=1).stdout)["errors"]
    assert [error["message"] for error in errors] == [
        "unknown name 'aples'; the nearest is 'apples'", "unknown name 'peers'; the nearest is 'pears'"]


def test_verify_reports_every_fault_once(write):
    path = write('{"version": 1, "version": 1,\n"extnds": "auto",\n'
                 '"match": [{"implementer": 65, "part": 1},\n'
                 '{"implementer": 65, "part": "x"}],\n'
                 '"events": {"a": {"code": "zz"},\n"b": {"code": 70000}},\n'
                 '"metrics": {"fine": {"formula": "a / b"},\n"m": {"formula": "a +", "weight": "c"},\n'
                 '"count": {"formula": "a"}}}')
    report = json.loads(pmuctl("config", "verify", "--json", path, status=1).stdout)
    assert not report["ok"]
    assert [(error["line"], error["place"]) for error in report["errors"]] == [
        (1, ""), (2, "extnds"), (4, "match.1.part"), (5, "events.a.code"), (6, "events.b"),
        (8, "metrics.m.formula"), (8, "metrics.m.weight")]
    assert [warning["place"] for warning in report["warnings"]] == ["metrics.count.formula"]
