"""The tables of config/vendors.json, against the files of Debian's newest Linux and of Arm's telemetry."""
import json
import random
import re
import runpy

import pytest

from support import initrd, paths, process, tables

SPECS = json.loads((paths.ROOT / "config/vendors.json").read_text())
RENAMED = runpy.run_path(paths.ROOT / "scripts/make_table.py")["RENAMED"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    archive, = initrd.debian("arm64/trixie-backports", "linux-source", alone=True).glob("usr/src/*.tar.xz")
    linux = tmp_path_factory.mktemp("linux")
    process.run("tar", "-xJf", archive, "-C", linux, "--strip-components=6", "--wildcards",
                "*/tools/perf/pmu-events/arch/arm64")
    return linux, paths.corpus() / "tables/arm-telemetry"


@pytest.mark.parametrize("name", SPECS)
def test_the_table_is_what_the_script_makes(folders, name):
    made = process.run(paths.ROOT / "scripts/make_table.py", name, *folders).stdout
    assert made == (paths.ROOT / f"config/tables/{name}.json").read_text()


def vendor_formulas(source, linux):
    if source.is_file():
        return {name: metric["formula"] for name, metric in json.loads(source.read_text())["metrics"].items()}
    standard = {entry["MetricName"]: entry for entry in json.loads((linux / "sbsa.json").read_text())}
    entries = [{**standard.get(entry.get("ArchStdEvent"), {}), **entry}
               for file in source.glob("*.json") for entry in json.loads(file.read_text())]
    return {entry["MetricName"]: entry["MetricExpr"] for entry in entries if "MetricExpr" in entry}


@pytest.mark.parametrize("name, slots", [("ampereonex", 4), ("c1-pro", 5), ("neoverse-n3", 5),
                                         ("olympus", 10)])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_the_vendors_on_random_counts(folders, name, slots, seed):
    source, = (path for folder in folders if (path := folder / SPECS[name]["file"]).exists())
    formulas = vendor_formulas(source, folders[0])
    table = json.loads(process.pmuctl("config", "show", "--cpu", name).stdout)
    draw = random.Random(seed)
    counts = {event: draw.randrange(10**5, 10**6) for event in table["events"]}
    counts |= {"cpu_cycles": 10**7, "cpu_slot": 5 * 10**7, "op_spec": 2 * 10**6, "imp_wfx_clock_cycles": 9999,
               "stall_slot_frontend": 10**7, "stall_slot_backend": 2 * 10**7, "stall_slot": 3 * 10**7}
    ours, _ = tables.evaluate("--cpu", name, counts={event: counts[event] for event in table["events"]})

    def value(word):
        if word in formulas:
            return eval(re.sub(r"#?\b[A-Za-z]\w*", lambda match: f"({value(match[0])})", formulas[word]))
        return slots if word == "#slots" else counts[word.lower()]

    compared = set()
    for word, formula in formulas.items():
        for our_name in {RENAMED.get(word, word), f"topdown_{word}_ratio"} & set(ours):
            is_percent = our_name.endswith("_ratio") and re.search(r"\b100\b", formula)
            assert ours[our_name] == pytest.approx(value(word) / (100 if is_percent else 1), rel=1e-9), word
            compared.add(our_name)
    assert {f"topdown_{part}_ratio" for part in ("retiring", "bad_speculation", "frontend_bound")} <= compared
