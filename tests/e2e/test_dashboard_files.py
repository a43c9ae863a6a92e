"""The dashboards' JSON: its source, its structure, and Grafana's own types."""
import collections
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from support import grafana, paths, process

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
BUILT_IN = {"__rate_interval", "__range", "__interval", "__url_time_range", "__data", "__field"}
# Of the ids in @grafana/data, those in use. Grafana shows an unknown one as it is written, with no error.
UNITS = {"none", "short", "string", "percentunit", "s", "bytes", "Bps", "cps", "hertz", "dateTimeAsIso"}

each_dashboard = pytest.mark.parametrize("dashboard", grafana.DASHBOARDS.values(), ids=grafana.DASHBOARDS)


def members(value, name):
    """Every member of that name, at any depth, and every override's value with that id."""
    if isinstance(value, dict):
        if name in value:
            yield value[name]
        if value.get("id") == name:
            yield value["value"]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from members(child, name)


def names_used(text):
    return {match[1] or match[2] for match in grafana.VARIABLE.finditer(text)} - BUILT_IN


def generator(*arguments):
    return process.run(sys.executable, "-B", *arguments, cwd=paths.ROOT / "scripts")


def test_the_json_is_what_the_generator_makes(tmp_path):
    generator("-m", "dashboards", tmp_path)
    difference = process.run("diff", "-r", "-xalerts.yml", "-xprovisioning", grafana.FOLDER.parent, tmp_path,
                             status=None).stdout
    assert not difference, "change scripts/dashboards/, and run `make dashboards`"
    assert {name: dashboard["uid"] for name, dashboard in grafana.DASHBOARDS.items()} == \
        {f"pmu-{name}": f"pmu-{name}"
         for name in ("fleet", "compare", "host", "workloads", "suspects", "metric", "memory-latency",
                      "health")}


@each_dashboard
def test_everything_reads_the_chosen_data_source(dashboard):
    source, *others = dashboard["templating"]["list"]
    assert (source["name"], source["type"], source["query"]) == ("datasource", "datasource", "prometheus")
    panels = grafana.panels(dashboard)
    for part in [*panels, *(target for panel in panels for target in panel["targets"]),
                 *(variable for variable in others if variable["type"] == "query")]:
        assert part["datasource"] == DATASOURCE
    assert not {"id", "__inputs"} & dashboard.keys()


@each_dashboard
def test_variables_are_defined_before_use_and_matched_rightly(dashboard):
    variables, known = grafana.variables(dashboard), set()
    for name, variable in variables.items():
        assert names_used(variable["query"]) <= known
        known.add(name)
    assert names_used(json.dumps(dashboard["panels"])) == known
    assert set(members(dashboard, "repeat")) <= known
    for text in [*members(dashboard, "expr"), *members(dashboard, "query")]:
        for operator, name in re.findall(r'(=~?)"\$(\w+)"', text):
            assert (operator == "=~") == variables[name].get("multi", False), text


@each_dashboard
def test_windows_follow_the_step_and_ratios_come_from_counters(dashboard):
    for target in itertools.chain(*members(dashboard, "targets")):
        expression = target["expr"]
        for window, pinned in re.findall(r"\[([$\d][^\]]*)\]( @ end\(\))?", expression.replace("[0-9]", "")):
            whole_range = window.startswith("$__range") and (target["instant"] or pinned)
            is_baseline = window == "20m" and "workload:" in expression  # recorded every five minutes
            assert window == "$__rate_interval" or whole_range or is_baseline, expression
        assert not re.search(r"\bpmu_(cpu_)?(ipc|\w+_ratio|\w+_mpki|metric_value)\{", expression)


@each_dashboard
def test_panels_have_units_and_say_what_is_bad_and_what_to_try(dashboard):
    for panel in grafana.panels(dashboard):
        assert panel["fieldConfig"]["defaults"]["unit"]
        assert all(unit in UNITS or str(unit).startswith("suffix:")
                   for unit in members([panel["fieldConfig"], panel["options"]], "unit"))
        assert re.fullmatch(r".{20,}\n\n\*\*Bad:\*\* .+\n\n\*\*Try:\*\* .+", panel["description"])
        if panel["type"] == "table":
            with_unit = {override["matcher"]["options"] for override in panel["fieldConfig"]["overrides"]
                         if list(members(override, "unit"))}
            assert with_unit == set(next(members(panel, "renameByName")).values())


@each_dashboard
def test_panels_are_unique_and_tile_the_grid(dashboard):
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    assert len({panel["title"] for panel in grafana.panels(dashboard)}) == len(grafana.panels(dashboard))
    cells = collections.Counter((x, y) for place in members(dashboard, "gridPos")
                                for x in range(place["x"], place["x"] + place["w"])
                                for y in range(place["y"], place["y"] + place["h"]))
    assert cells == dict.fromkeys(itertools.product(range(24), range(max(y for _, y in cells) + 1)), 1)


@each_dashboard
def test_links_resolve(dashboard):
    assert {urlsplit(link["url"]).path for link in dashboard["links"]} == \
        {f"/d/{uid}" for uid in grafana.DASHBOARDS if uid != dashboard["uid"]}
    for url in members(dashboard, "url"):
        there = grafana.variables(grafana.DASHBOARDS[urlsplit(url).path.removeprefix("/d/")])
        assert set(re.findall(r"var-(\w+)=", url)) <= there.keys()
        for name in re.findall(r"\$\{(\w+):queryparam\}", url):
            assert there[name].get("multi") or not grafana.variables(dashboard)[name].get("multi"), url
    for panel in grafana.panels(dashboard):
        columns = set(re.findall(r"__data\.fields\.(\w+)", json.dumps(panel)))
        assert columns <= next(members(panel, "indexByName"), {}).keys()


def test_fleet_reads_rules_and_graphs_no_series_by_host():
    groups = yaml.safe_load((paths.ROOT / "dashboards/prometheus/recording-rules.yml").read_text())
    recorded = set(members(groups, "record"))
    panels = [panel for panel in grafana.panels(grafana.DASHBOARDS["pmu-fleet"])
              if panel["title"] != "Recording rules"]
    for target in itertools.chain(*members(panels, "targets")):
        names = set(re.findall(r"([\w:]+)\{", target["expr"]))
        assert names and names <= recorded
        if any(name.startswith(("instance", "cgroup")) for name in names):
            assert target["instant"] and "topk(" in target["expr"]


def as_typescript(dashboard):
    """One statement a line, for the whole and for each part whose type depends on the kind of panel."""
    parts = [(dashboard, "Dashboard")]
    for panel in grafana.panels(dashboard):
        kind, fields = json.dumps(panel["type"]), panel["fieldConfig"]
        parts.append((panel["options"], f"Options[{kind}]"))
        if "custom" in fields["defaults"]:
            parts.append((fields["defaults"]["custom"], f"Custom[{kind}]"))
        for one in itertools.chain(*members(fields["overrides"], "properties")):
            custom, _, name = one["id"].rpartition(".")
            parts.append(({custom: {name: one["value"]}} if custom else {name: one["value"]},
                          f"Override<{kind}>"))
    return "import type { Custom, Dashboard, Options, Override } from './grafana-types';\n" + \
        "".join(f"({json.dumps(value)}) satisfies {type};\n" for value, type in parts)


def faulty_dashboards():
    """The Fleet dashboard with one fault each, which show that the check can fail."""
    faults = [("graphTooltip", "graphTooltop"), ('"gridPos"', '"gridPosition"'), ('"absolute"', '"absolut"'),
              ('"showLegend"', '"showLegends"'), ('"drawStyle": "line"', '"drawStyle": "lines"'),
              ("custom.lineStyle", "custom.lineStyles"), ('"color-text"', '"colour-text"'),
              ('"includeAll"', '"includesAll"')]
    text = json.dumps(grafana.DASHBOARDS["pmu-fleet"])
    return {f"fault-{number}": json.loads(text.replace(*fault, 1)) for number, fault in enumerate(faults)}


def test_the_dashboards_have_grafanas_types():
    tools, faulty = paths.built("grafana/installed").parent, faulty_dashboards()
    with tempfile.TemporaryDirectory(dir=tools) as folder:
        shutil.copy(paths.ROOT / "tests/dashboards/grafana-types.ts", folder)
        for name, dashboard in {**grafana.DASHBOARDS, **faulty}.items():
            Path(folder, f"{name}.ts").write_text(as_typescript(dashboard))
        report = process.run(tools / "node_modules/.bin/tsc", "--strict", "--noEmit", "--skipLibCheck",
                             "--module", "preserve", "--lib", "es2020", *os.listdir(folder), cwd=folder,
                             status=None).stdout
    assert set(re.findall(r"^(?:(\S+)\.ts\(.*?\): )?error TS", report, re.M)) == faulty.keys(), report


def test_each_reason_of_the_daemon_has_a_fix_and_a_line_in_the_manual():
    reasons = set(re.findall(r'^#define \w+ "(\w+)"', (paths.ROOT / "src/collect/unavailable.c").read_text(),
                             re.M))
    (fixes,), = members(grafana.panels(grafana.DASHBOARDS["pmu-host"])[-1], "mappings")
    assert fixes["options"].keys() == reasons
    assert reasons <= set(re.findall(r"^\| `(\w+)` \|", (paths.ROOT / "docs/metrics.md").read_text(), re.M))
