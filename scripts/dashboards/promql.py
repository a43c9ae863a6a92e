"""Pieces of PromQL that several dashboards use. A scope is a list of label matchers, as text."""

JOBS = 'job=~"$job"'
HOSTS = f'{JOBS}, instance=~"$instance"'
CORES = 'core=~"$core"'
WHOLE_COVERAGE = 0.98
CYCLES, INSTRUCTIONS = 'event="cpu_cycles"', 'event="inst_retired"'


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
