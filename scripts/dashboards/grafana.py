"""Grafana's JSON for a dashboard: variables, links between dashboards, and the layout."""
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
SCHEMA_VERSION = 39  # Grafana 10.4; later ones upgrade it on load
ON_TIME_RANGE_CHANGE, NATURAL_ORDER, SHARED_CROSSHAIR = 2, 7, 1

TITLES = {"pmu-fleet": "Fleet", "pmu-compare": "Compare", "pmu-host": "Host", "pmu-workloads": "Workloads",
          "pmu-suspects": "Suspects", "pmu-metric": "Metric", "pmu-memory-latency": "Memory latency",
          "pmu-health": "Exporter health"}

# The variables that a link may carry to each dashboard. Host shows one host, so it cannot take "All".
CARRIED = {"pmu-fleet": ["job"], "pmu-workloads": ["job", "instance", "namespace", "workload"],
           "pmu-metric": ["job", "instance", "namespace", "workload"],
           "pmu-memory-latency": ["job", "instance"], "pmu-health": ["job"]}


@dataclass
class Row:
    """Each line is a list of panels, which share the width equally."""
    title: str
    lines: Sequence[Sequence[Json]]
    repeat: str = ""


def choice(name: str, title: str, series: str, label: str, many: bool = True) -> Json:
    """A variable of a label's values. "All" is a pattern, not a list that grows with the fleet."""
    variable: Json = {"type": "query", "name": name, "label": title, "datasource": DATASOURCE,
                      "query": f"label_values({series}, {label})", "refresh": ON_TIME_RANGE_CHANGE,
                      "sort": NATURAL_ORDER, "multi": many, "includeAll": many}
    if many:
        variable |= {"allValue": ".+", "current": {"text": ["All"], "value": ["$__all"]}}
    return variable


def pod_choices(series: str, scope: str) -> list[Json]:
    """The pickers of promql.PODS. "All" takes in cgroups that are no pods."""
    return [choice(name, name.capitalize(), f"{series}{{{scope}{more}}}", name) | {"allValue": ".*"}
            for name, more in (("namespace", ""), ("workload", ', namespace=~"$namespace"'))]


def menu(name: str, title: str, description: str, options: dict[str, str]) -> Json:
    """A variable of fixed values, given as {text: value}. The first is the default."""
    entries = [{"text": text, "value": value} for text, value in options.items()]
    return {"type": "custom", "name": name, "label": title, "description": description,
            "query": ",".join(f"{text} : {value}" for text, value in options.items()),
            "options": entries, "current": entries[0]}


def textbox(name: str, title: str, description: str, default: str) -> Json:
    return {"type": "textbox", "name": name, "label": title, "description": description, "query": default,
            "current": {"text": default, "value": default}}


def host_link(uid: str, source: str = "__data.fields", **more: str) -> Json:
    """A link from a table's row, or with "__field.labels" from a series, to that host in a dashboard.
    `more` are further variables, each with its label."""
    host = "&".join(f"var-{name}=${{{source}.{label}:percentencode}}"
                    for name, label in {"job": "job", "instance": "instance", **more}.items())
    return {"title": TITLES[uid], "url": f"/d/{uid}?${{__url_time_range}}&${{datasource:queryparam}}&{host}"}


def navigation(uid: str, variables: Sequence[Json]) -> list[Json]:
    names = {variable["name"] for variable in variables}
    links = []
    for other, title in TITLES.items():
        carried = ["datasource", *(name for name in CARRIED.get(other, []) if name in names)]
        if other != uid:
            links.append({"type": "link", "title": title,
                          "url": f"/d/{other}?" + "&".join(f"${{{name}:queryparam}}" for name in carried),
                          "keepTime": True, "includeVars": False, "targetBlank": False, "asDropdown": False,
                          "icon": "dashboard", "tags": [], "tooltip": ""})
    return links


def lay_out(rows: Sequence[Row]) -> list[Json]:
    panels: list[Json] = []
    ids, y = itertools.count(1), 0
    for row in rows:
        header = {"type": "row", "title": row.title, "collapsed": False, "panels": [], "gridPos": {"h": 1},
                  **({"repeat": row.repeat} if row.repeat else {})}
        for line in [[header], *row.lines]:
            width, height = GRID_WIDTH // len(line), max(panel["gridPos"]["h"] for panel in line)
            for place, panel in enumerate(line):
                position = {"x": place * width, "y": y, "w": width, "h": height}
                panels.append({"id": next(ids), **panel, "gridPos": position})
            y += height
    return panels


def annotation(change: str, expression: str) -> Json:
    colour = {"restart": "red", "reload": "blue", "pause": "orange"}[change]
    return {"name": f"{change.capitalize()}s", "datasource": DATASOURCE, "enable": True, "iconColor": colour,
            "target": {"refId": "Anno", "expr": expression}, "titleFormat": change.capitalize(),
            "textFormat": "{{job}} {{instance}}"}


def dashboard(uid: str, description: str, variables: Sequence[Json], rows: Sequence[Row],
              span: str = "1h", marks: dict[str, str] | None = None) -> Json:
    """`marks` are queries for the times of each kind of change, which Grafana draws on every graph."""
    source = {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}
    return {"uid": uid, "title": f"PMU / {TITLES[uid]}", "description": description, "tags": ["pmu-exporter"],
            "schemaVersion": SCHEMA_VERSION, "editable": True, "graphTooltip": SHARED_CROSSHAIR,
            "time": {"from": f"now-{span}", "to": "now"}, "refresh": "1m",
            "links": navigation(uid, variables), "templating": {"list": [source, *variables]},
            "annotations": {"list": [annotation(*mark) for mark in (marks or {}).items()]},
            "panels": lay_out(rows)}
