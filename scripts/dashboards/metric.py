"""Metric: any metric that is served, a user's own too, by host and by workload."""
from .grafana import Json, Row, choice, dashboard, pod_choices
from .panels import Help, Looks, Query, banded, graph, table
from .promql import HOSTS, JOBS, PODS, by_cgroup, divide, margin, select, total
from .rules import changes

METRIC = 'metric="$metric"'
SCOPE = f"{HOSTS}, {METRIC}"
HOST, CGROUP = "job, instance", "job, instance, cgroup_name"
MOST_ROWS, MOST_LINES = 20, 10

BAD, REMEDY = "it depends on the metric; compare with a time or a host that was fast.", "open the host."
BY_HOST = Help("A ratio is weighted over each host's CPUs, and a rate is added up.", BAD, REMEDY,
               "These hosts do not serve this metric. Exporter health says why.")
BY_CGROUP = Help("The metric in each service or pod.", BAD, REMEDY,
                 "No cgroup has it. It takes --cgroups, --cgroups.detail=all, and a metric of the cores.")


def value(family: str, by: str = "", span: str = "[$__rate_interval]") -> str:
    """A ratio has a denominator and a rate has none. One that can fall has two counters for a numerator."""
    scope, add_up = (f"{SCOPE}, {PODS}", by_cgroup) if by == CGROUP else (SCOPE, total)

    def grown(part: str) -> str:
        return f"rate({select(f'{family}_{part}_total', scope)}{span})"

    numerator = add_up(f"{grown('numerator')} or {grown('positive')} - {grown('negative')}", by)
    denominator = add_up(grown("denominator"), by)
    return f"({divide(numerator, denominator)} or {numerator} unless {denominator})"


def ranked(title: str, help: Help, family: str, key: str, legend: str) -> list[Json]:
    lines = f"{value(family, key)} and topk({MOST_LINES}, {value(family, key, '[$__range] @ end()')})"
    return [graph(f"{title} over time", help, "short", Query(legend, lines), link="pmu-host", signed=True),
            table(f"{title} now", help, list(reversed(key.split(", "))),
                  Query("Value", f"topk({MOST_ROWS}, {value(family, key)})", "short"))]


def build() -> Json:
    info = select("pmu_metric_info", SCOPE)
    about = table("What it is", Help("The metric, as its config or the built-in table describes it.",
                                     "several rows: the hosts' configs give one name several meanings.",
                                     "see Config drift in Exporter health.", BY_HOST.when_empty),
                  ["metric", "kind", "unit", "help"],
                  Query("Hosts",
                        f"count by (metric, kind, unit, help) (group by ({HOST}, metric, kind, unit, "
                        f"help) ({info}))", "none"),
                  looks=[Looks("help", {"custom.width": 700})], height=4)
    bands, looks = banded("All hosts", value("pmu_metric"), margin(SCOPE), {"All hosts": "green"},
                          signed=True)
    whole = graph("All hosts", Help("A ratio is weighted over all hosts, and a rate is added up. The band "
                                    "is a ratio's 95% interval.", BAD, REMEDY, BY_HOST.when_empty),
                  "short", Query("All hosts", value("pmu_metric")), *bands, looks=looks, signed=True)
    picker = choice("metric", "Metric", select("pmu_metric_info", HOSTS), "metric", many=False)
    return dashboard(
        "pmu-metric", "Any metric that is served, your own too, by host and by workload.",
        [choice("job", "Job", "pmu_info", "job"),
         choice("instance", "Host", select("pmu_info", JOBS), "instance"),
         picker | {"current": {"text": "ipc", "value": "ipc"}}, *pod_choices("pmu_cgroup_info", HOSTS)],
        [Row("$metric", [[about], [whole]]),
         Row("Hosts", [ranked("Hosts", BY_HOST, "pmu_metric", HOST, "{{instance}}")]),
         Row("Workloads", [ranked("Workloads", BY_CGROUP, "pmu_cgroup_metric", CGROUP,
                                  "{{cgroup_name}} on {{instance}}")])],
        marks=changes(HOSTS, "$__rate_interval"))
