"""Pieces of PromQL that several dashboards use. A scope is a list of label matchers, as text."""
import textwrap
from dataclasses import dataclass

JOBS = 'job=~"$job"'
HOSTS = f'{JOBS}, instance=~"$instance"'
PODS = 'namespace=~"$namespace", workload=~"$workload"'
CORES = 'core=~"$core"'
WHOLE_COVERAGE = 0.98
CYCLES, INSTRUCTIONS = 'event="cpu_cycles"', 'event="inst_retired"'
MISSES = 'event=~"ll_cache_miss_rd|l3d_cache_refill|l2d_cache_refill"'  # a core serves one


@dataclass
class Rule:
    name: str
    expression: str
    why: str = ""
    labels: str = ""

    def __str__(self) -> str:
        lines = ["", *(f"# {line}" for line in textwrap.wrap(self.why, 104))] if self.why else []
        expression = "\n".join(line.strip() for line in self.expression.strip().splitlines())
        lines += [f"- record: {self.name}", *([f"  labels: {{{self.labels}}}"] if self.labels else []),
                  "  expr: |", textwrap.indent(expression, "    ")]
        return textwrap.indent("\n".join(lines), " " * 6) + "\n"


def select(name: str, *matchers: str) -> str:
    return f"{name}{{{', '.join(matchers)}}}"


def one_of(label: str, *values: str) -> str:
    return f'{label}{"=~" if len(values) > 1 else "="}"{"|".join(values)}"'


def total(vector: str, by: str = "") -> str:
    return f"sum by ({by}) ({vector})" if by else f"sum({vector})"


def rate(name: str, *matchers: str, by: str = "", span: str = "[$__rate_interval]") -> str:
    return total(f"rate({select(name, *matchers)}{span})", by)


def divide(numerator: str, denominator: str, matching: str = "") -> str:
    """Gives no value, rather than NaN or infinity, where nothing ran."""
    return f"{numerator} / {matching}{' ' if matching else ''}({denominator} > 0)"


def metric(scope: str, *names: str, by: str = "", span: str = "[$__rate_interval]") -> str:
    """Metrics of the vocabulary, from their numerators and denominators. Several need `by` to have metric."""
    return divide(*(rate(f"pmu_metric_{part}_total", scope, one_of("metric", *names), by=by, span=span)
                    for part in ("numerator", "denominator")))


def margin(scope: str, by: str = "") -> str:
    """Half of a ratio's 95% interval."""
    variance, denominator = (total(f"increase({select(f'pmu_metric_{part}_total', scope)}[$__rate_interval])",
                                   by)
                             for part in ("variance", "denominator"))
    return divide(f"1.96 * sqrt({variance})", denominator)


def effective_hertz(scope: str, offset: str = "") -> str:
    """Cycles a second on the mean CPU, of those that were counted for the whole interval."""
    cycles, seconds = (f"rate({select(name, scope, CYCLES)}[$__rate_interval]{offset})"
                       for name in ("pmu_events_total", "pmu_event_counted_seconds_total"))
    cpus = f"{select('pmu_cpus', scope)}{offset} < ignoring (event) {seconds} / {WHOLE_COVERAGE}"
    return divide(total(f"{cycles} and ignoring (event) {cpus}"), total(cpus))


def change(before: str, after: str) -> str:
    return f"({after}) / (({before}) > 0) - 1"


def named(vector: str) -> str:
    """Adds cgroup_name: NAMESPACE/POD/CONTAINER, NAMESPACE/ended, or else the path."""
    joined = f'label_join({vector},\n"cgroup_name", "/", "namespace", "pod", "container", "cgroup")'
    return (f'label_replace({joined},\n"cgroup_name", "$1$2$3$4", "cgroup_name",\n'
            '"([^/]+/[^/]+/[^/]+)/.*|([^/]+/)//(ended)|[^/]*/[^/]*/[^/]*/(.*)")')


def by_cgroup(vector: str, by: str = "job, instance, cgroup_name") -> str:
    return total(named(vector).replace("\n", " "), by)
