"""The kinds of panel. Each takes a Help and a unit, so that none can go without."""
import string
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .grafana import DATASOURCE, Json, host_link

# Grafana's ids. A "suffix:" unit is shown as it is written.
Unit = Literal["none", "short", "string", "percentunit", "s", "bytes", "Bps", "cps", "hertz",
               "dateTimeAsIso", "suffix:IPC", "suffix:MPKI", "suffix:cycles"]
IPC: Unit = "suffix:IPC"
MPKI: Unit = "suffix:MPKI"
SHARE: Unit = "percentunit"
HERTZ: Unit = "hertz"

LABEL_WIDTHS = {"cgroup_name": 400, "what": 260, "platform": 170}  # Grafana shares the rest out evenly

Steps = Sequence[tuple[float | None, str]]  # from which value on, which colour


@dataclass
class Help:
    shows: str
    bad: str
    remedy: str
    when_empty: str

    def __str__(self) -> str:
        return f"{self.shows}\n\n**Bad:** {self.bad}\n\n**Try:** {self.remedy}"


@dataclass
class Query:
    """`name` is a legend, or a column's heading. `unit` and `steps` override the panel's."""
    name: str
    expression: str
    unit: Unit | None = None
    steps: Steps = ()
    dashed: bool = False


@dataclass
class Looks:
    """What the series or column that Grafana calls `name` gets, by the ids of Grafana's overrides."""
    name: str
    properties: Json = field(default_factory=dict)


def thresholds(steps: Steps) -> Json:
    return {"mode": "absolute", "steps": [{"value": value, "color": colour} for value, colour in steps]}


def targets(queries: Sequence[Query], instant: bool = False, form: str = "time_series") -> list[Json]:
    return [{"refId": letter, "datasource": DATASOURCE, "editorMode": "code", "expr": query.expression,
             "format": form, "instant": instant, "range": not instant,
             **({} if form == "table" else {"legendFormat": query.name})}
            for letter, query in zip(string.ascii_uppercase, queries)]


def override(matcher: str, name: str, properties: Json) -> Json:
    return {"matcher": {"id": matcher, "options": name},
            "properties": [{"id": key, "value": value} for key, value in properties.items()]}


def in_unit(unit: Unit | None) -> Json:
    """Without fixed decimals a tiny change would be shown with an exponent."""
    return {"unit": unit, "decimals": 1} if unit == SHARE else {"unit": unit}


def query_overrides(queries: Sequence[Query]) -> list[Json]:
    overrides = []
    for letter, query in zip(string.ascii_uppercase, queries):
        properties = in_unit(query.unit) if query.unit else {}
        if query.steps:
            properties["thresholds"] = thresholds(query.steps)
        if query.dashed:
            properties |= {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}, "custom.fillOpacity": 0}
        if properties:
            overrides.append(override("byFrameRefID", letter, properties))
    return overrides


def panel(kind: str, title: str, help: Help, height: int, defaults: Json, overrides: list[Json],
          **members: object) -> Json:
    defaults = {**defaults, "noValue": help.when_empty}
    return {"type": kind, "title": title, "description": str(help), "datasource": DATASOURCE,
            "gridPos": {"h": height}, "fieldConfig": {"defaults": defaults, "overrides": overrides},
            **members}


def graph(title: str, help: Help, unit: Unit, *queries: Query, stacked: bool = False,
          looks: Sequence[Looks] = (), link: str = "", signed: bool = False) -> Json:
    """`link` is a dashboard that a click opens at the series' job and instance."""
    custom: Json = {"drawStyle": "line", "lineWidth": 1, "fillOpacity": 70 if stacked else 0,
                    "showPoints": "never", "stacking": {"mode": "normal" if stacked else "none"}}
    defaults: Json = {"unit": unit, "color": {"mode": "palette-classic"}, "custom": custom}
    if signed:
        custom["axisSoftMin"] = 0
    else:
        defaults["min"] = 0
    if unit == SHARE and stacked:
        defaults["max"] = 1
    elif unit == SHARE:
        custom["axisSoftMax"] = 0.01  # for a line at 0, Grafana's axis would run to 10,000%
    if link:
        defaults["links"] = [host_link(link, "__field.labels")]
    overrides = query_overrides(queries) + [override("byName", one.name, one.properties) for one in looks]
    return panel("timeseries", title, help, 8, defaults, overrides, targets=targets(queries),
                 options={"legend": {"showLegend": True, "displayMode": "list", "placement": "bottom",
                                     "calcs": []},
                          "tooltip": {"mode": "multi", "sort": "desc"}})


def fixed_colour(colour: str) -> Json:
    return {"color": {"mode": "fixed", "fixedColor": colour}}


def banded(legend: str, value: str, margin: str, colours: dict[str, str],
           signed: bool = False) -> tuple[list[Query], list[Looks]]:
    """The queries and looks of a band of +/- `margin` around each series, which `colours` has by name."""
    low = f"{value} - {margin}" if signed else f"clamp_min({value} - {margin}, 0)"
    looks = []
    for name, colour in colours.items():
        edge = fixed_colour(colour) | {"custom.lineWidth": 0,
                                       "custom.hideFrom": {"legend": True, "tooltip": False, "viz": False}}
        looks += [Looks(f"{name}, at least", edge),
                  Looks(f"{name}, at most", edge | {"custom.fillBelowTo": f"{name}, at least",
                                                    "custom.fillOpacity": 25})]
    return [Query(f"{legend}, at least", low), Query(f"{legend}, at most", f"{value} + {margin}")], looks


def in_words(label: str, words: dict[str, str], width: int) -> Looks:
    """For a column of labels, each shown as its words."""
    options = {value: {"text": text} for value, text in words.items()}
    return Looks(label, {"mappings": [{"type": "value", "options": options}], "custom.width": width})


def stat(title: str, help: Help, unit: Unit, *queries: Query, steps: Steps = ((None, "text"),),
         words: dict[int, tuple[str, str]] | None = None, text: str = "auto") -> Json:
    """`words` replace values: {value: (text, colour)}. With text="name" the legend is shown instead."""
    defaults: Json = {"unit": unit, "color": {"mode": "thresholds"}, "thresholds": thresholds(steps)}
    if words:
        defaults["mappings"] = [{"type": "value", "options": {
            str(value): {"text": word, "color": colour} for value, (word, colour) in words.items()}}]
    return panel("stat", title, help, 4, defaults, query_overrides(queries),
                 targets=targets(queries, instant=True),
                 options={"reduceOptions": {"calcs": ["lastNotNull"]}, "orientation": "auto",
                          "textMode": text, "colorMode": "value", "graphMode": "none", "justifyMode": "auto",
                          "wideLayout": True, "showPercentChange": False,
                          "percentChangeColorMode": "standard"})


def table(title: str, help: Help, labels: Sequence[str], *columns: Query, ascending: bool = False,
          links: Sequence[str] = ("pmu-host",), looks: Sequence[Looks] = (), height: int = 9) -> Json:
    """Joins columns on `labels`, which each must have, and sorts by the first. A host's name has `links`."""
    values = [f"Value #{letter}" for letter in string.ascii_uppercase[:len(columns)]]
    headings = dict(zip(values if len(columns) > 1 else ["Value"], (column.name for column in columns)))
    overrides = [override("byRegexp", ".*", {"noValue": "-"}),  # the help's is for an empty table
                 *(override("byName", name, {"custom.width": LABEL_WIDTHS[name]})
                   for name in labels if name in LABEL_WIDTHS),
                 *(override("byName", one.name, one.properties) for one in looks)]
    for column in columns:
        properties = in_unit(column.unit)
        if column.unit in (IPC, MPKI):
            properties |= {"unit": "none", "decimals": 2}
        if column.steps:
            properties |= {"thresholds": thresholds(column.steps),
                           "custom.cellOptions": {"type": "color-text"}}
        overrides.append(override("byName", column.name, properties))
    if "cgroup_name" in labels:
        overrides.append(override("byName", "cgroup_name", {"displayName": "cgroup"}))
    if "instance" in labels:
        overrides.append(override("byName", "instance", {"links": [host_link(uid) for uid in links]}))
    order = {name: place for place, name in enumerate([*labels, *headings])}
    defaults = {"unit": "string", "custom": {"align": "auto", "cellOptions": {"type": "auto"},
                                             "inspect": False, "minWidth": 90}}
    return panel("table", title, help, height, defaults, overrides,
                 targets=targets(columns, instant=True, form="table"),
                 transformations=[{"id": "merge", "options": {}},
                                  {"id": "organize", "options": {"excludeByName": {"Time": True},
                                                                 "indexByName": order,
                                                                 "renameByName": headings}}],
                 options={"showHeader": True, "frameIndex": 0, "cellHeight": "sm",
                          "sortBy": [{"displayName": columns[0].name, "desc": not ascending}]})


def heat_map(title: str, help: Help, unit: Unit, query: Query, axis: str, buckets: bool = False) -> Json:
    """One row for each series. With `buckets` they are a histogram's, which Grafana makes non-cumulative."""
    options: Json = {
        "calculate": False, "cellGap": 1, "cellValues": {"unit": unit}, "showValue": "never",
        "color": {"mode": "scheme", "scheme": "Viridis", "steps": 64, "reverse": False, "exponent": 0.5,
                  "fill": "dark-orange", "min": 0},
        "exemplars": {"color": "red"}, "filterValues": {"le": 1e-9}, "legend": {"show": True},
        "rowsFrame": {"layout": "le" if buckets else "unknown"}, "tooltip": {"mode": "single"},
        "yAxis": {"axisPlacement": "left", "axisLabel": axis}}
    return panel("heatmap", title, help, 10, {"unit": unit}, [], options=options, maxDataPoints=120,
                 targets=targets([query], form="heatmap" if buckets else "time_series"))
