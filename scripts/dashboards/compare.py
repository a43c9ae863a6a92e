"""Compare: side A, which may lie in the past, against side B."""
from collections.abc import Callable
from dataclasses import dataclass

from . import vocabulary
from .grafana import Json, Row, choice, dashboard, menu, textbox
from .panels import HERTZ, IPC, MPKI, SHARE, Help, Query, Steps, Unit, graph, in_words, stat, table
from .promql import CYCLES, INSTRUCTIONS, change, divide, effective_hertz, metric, select, total

EACH_STEP, WHOLE_RANGE = "[$__rate_interval]", "[$__range]"
NO_REQUESTS = "No host has both a PMU and the request counter named above."
COST_STEPS: Steps = ((None, "green"), (-0.05, "text"), (0.05, "red"))


@dataclass
class Side:
    name: str
    offset: str = ""

    def variable(self, label: str) -> str:
        return f"{label}_{self.name.lower()}"

    def matchers(self, *labels: str) -> str:
        return ", ".join(f'{label}=~"${self.variable(label)}"' for label in labels)

    @property
    def scope(self) -> str:
        return self.matchers("job", "core", "instance")

    def variables(self) -> list[Json]:
        return [choice(self.variable("job"), f"{self.name}: job", "pmu_info", "job"),
                choice(self.variable("core"), f"{self.name}: core", select("pmu_info", self.matchers("job")),
                       "core"),
                choice(self.variable("instance"), f"{self.name}: hosts",
                       select("pmu_info", self.matchers("job", "core")), "instance")]


A, B = Side("A", " offset $earlier"), Side("B")
Measure = Callable[[Side, str], str]  # takes the span


def ipc(side: Side, span: str) -> str:
    return metric(side.scope, "ipc", span=span + side.offset)


def mean(span: str, vector: str) -> str:
    """For a level. A rate over the whole range would be too low for a host that was there for a part."""
    return vector if span == EACH_STEP else f"avg_over_time(({vector})[$__range:$__interval])"


def hertz(side: Side, span: str) -> str:
    return mean(span, effective_hertz(side.scope, side.offset))


def per_request(event: str) -> Measure:
    """Takes only hosts that have both counters, matched by name without the port."""
    def by_host(vector: str, label: str) -> str:
        return total(f'label_replace({vector}, "host", "$1", "{label}", "(.+?)(?::[0-9]+)?")', "host")

    def measure(side: Side, span: str) -> str:
        span += side.offset
        work = by_host(f"rate({select('pmu_events_total', side.scope, event)}{span})", "instance")
        requests = by_host(f"rate(${{requests:raw}}{span})", "$host_label")
        return divide(total(f"{work} and {requests}"), total(f"{requests} and {work}"))
    return measure


def bandwidth(side: Side, span: str) -> str:
    hosts = select("instance:pmu_memory_bytes:rate5m", side.matchers("job", "instance"))
    cores = select("pmu_info", side.scope)
    return mean(span, f"avg({hosts}{side.offset} and on (job, instance) {cores}{side.offset})")


def pair(title: str, help: Help, unit: Unit, measure: Measure, steps: Steps = ()) -> tuple[Json, Json]:
    """The figures for the whole range, and their graph."""
    a, b = measure(A, WHOLE_RANGE), measure(B, WHOLE_RANGE)
    grown = Query("Change", change(a, b), SHARE, steps)
    return (stat(title, help, unit, Query("A", a), Query("B", b), grown),
            graph(f"{title} over time", help, unit, Query("A", measure(A, EACH_STEP), dashed=True),
                  Query("B", measure(B, EACH_STEP))))


def every_metric(title: str, unit: Unit, suffix: str) -> Json:
    names = [name for name in vocabulary.METRICS if name.endswith(suffix)]
    a, b = (metric(side.scope, *names, by="metric", span=WHOLE_RANGE + side.offset) for side in (A, B))
    return table(title, Help("Each metric over the whole range, from the cores that have it.",
                             f"what has grown most, if it is also high: {vocabulary.limits(*names)}",
                             "open one of B's hosts in Host, whose panels give a remedy for each.",
                             vocabulary.NOT_COUNTED),
                 ["metric"], Query("Change", change(a, b), SHARE), Query("A", a, unit), Query("B", b, unit),
                 looks=[in_words("metric", {name: vocabulary.METRICS[name].title for name in names}, 170)])


def topdown(side: Side) -> Json:
    span = EACH_STEP + side.offset
    return vocabulary.topdown(f"Top-down of {side.name}",
                              lambda names: metric(side.scope, *names, by="metric", span=span))


def build() -> Json:
    speed = [pair("IPC", vocabulary.IPC_HELP, IPC, ipc, vocabulary.CHANGE_STEPS),
             pair("Effective GHz", vocabulary.HERTZ_HELP, HERTZ, hertz)]
    cost = [pair("Instructions per request",
                 Help("All instructions of the hosts that serve requests, over their requests.",
                      "a rise: the code does more for each request. Light load raises it too.",
                      "profile both releases, and compare compiler flags and library versions.", NO_REQUESTS),
                 "short", per_request(INSTRUCTIONS), COST_STEPS),
            pair("Cycles per request",
                 Help("All cycles of the hosts that serve requests, over their requests.",
                      "a rise: each request takes more of a core.",
                      "if instructions per request are level, IPC has fallen: read top-down below.",
                      NO_REQUESTS), "short", per_request(CYCLES), COST_STEPS)]
    memory = pair("Memory bandwidth of the mean host",
                  Help(*vocabulary.BANDWIDTH, "It needs pmu-exporter --uncore, and the recording rules."),
                  "Bps", bandwidth)
    # Prometheus 2 refuses an offset of 0.
    earlier = menu("earlier", "A: earlier by", "Moves A into the past, to compare two times.",
                   {"nothing": "1ms", "1 hour": "1h", "6 hours": "6h", "1 day": "1d", "2 days": "2d",
                    "1 week": "1w", "2 weeks": "2w", "4 weeks": "4w"})
    requests = textbox("requests", "Request counter",
                       'A counter, with any matchers: http_requests_total{job="api"}', "http_requests_total")
    host_label = textbox("host_label", "Its host label",
                         "The counter's label that names the host, such as instance or node.",
                         "instance")
    return dashboard(
        "pmu-compare", "Two sets of hosts, or two times, side by side: a migration or a release.",
        [*A.variables(), earlier, *B.variables(), requests, host_label],
        [Row("Speed", list(zip(*speed))), Row("Cost of a request", list(zip(*cost))),
         Row("Where the cycles go", [[topdown(A), topdown(B)],
                                     [every_metric("Shares of slots and cycles", SHARE, "_ratio"),
                                      every_metric("Misses per 1,000 instructions", MPKI, "_mpki")]]),
         Row("Memory", [memory])])
