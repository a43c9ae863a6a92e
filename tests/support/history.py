"""Hours or days in the life of 20 unlike simulated hosts, judged under our rules by `promtool test rules`.

The collector runs on the virtual clock, and is scraped once a minute. Further rules compare each recorded
series with the simulator's true counts, and each alert with the faults that were injected.
"""
import collections
import concurrent.futures
import dataclasses
import itertools
import json
import os
import random
import re

from support import paths, process, prometheus, rules, sim
from support.fleet import HEALTHY, MEMORY_BOUND

TOLERANCE = 0.02
V2, N1 = "neoverse-v2", "neoverse-n1"
BYTES_PER_SECOND = 30e9

# An alert's own wait, and the 5 minutes of its rate. PmuRestarting takes longest to clear.
MINUTES_TO_FIRE = {"PmuCountingStopped": 16, "PmuCoverageLow": 21, "PmuCoreTypeNotCounted": 16,
                   "PmuMetricsLost": 16,
                   "PmuPausedTooLong": 61, "PmuRestarting": 5, "PmuReloadFailed": 6, "PmuIpcBelowPeers": 36}
MINUTES_TO_CLEAR = 15


@dataclasses.dataclass
class Host:
    job: str
    preset: str
    cores: dict
    work: dict
    alert: str = ""
    uncore: bool = False


def make_hosts():
    def v2(cpus, alert="", **work):
        return Host("web", "v2", {V2: cpus}, {**HEALTHY, **work}, alert, uncore=cpus == 8)

    def board(alert=""):
        return Host("edge", "big-little", {"cortex-a55": 2, "cortex-a76": 2}, {**HEALTHY, "ghz": 1.8}, alert)

    return {
        "large": v2(32), "memory": v2(8, ghz=3), "joins": v2(4, ghz=3), "leaves": v2(4, ipc=2.1),
        "relabelled": v2(2, ghz=2), "idle": v2(4, ghz=0.01, ipc=0.3), "board": board(),
        "n1": Host("db", "n1", {N1: 4}, MEMORY_BOUND),
        "guest": Host("small", "guest", {V2: 2}, HEALTHY),
        "graviton": Host("small", "graviton-small", {V2: 2}, MEMORY_BOUND),
        "no-pmu": Host("small", "no-pmu", {}, HEALTHY),
        "dead": v2(2, "PmuCountingStopped"), "taken": v2(2, "PmuCountingStopped"),
        "pinned": v2(2, "PmuMetricsLost"), "shared": v2(2, "PmuCoverageLow"),
        "half": board("PmuCoreTypeNotCounted"),
        "lent": v2(2, "PmuPausedTooLong"), "crashing": v2(2, "PmuRestarting"),
        "typo": v2(2, "PmuReloadFailed"),
        "slow": v2(4, "PmuIpcBelowPeers")}


def live(scenario, words, *arguments):
    """The scrape after each minute, from tests/dashboards/host_history.c."""
    with sim.Host(scenario) as host:
        text = process.run(paths.built("sim/host-history"), *arguments, input=" ".join(words),
                           env={**os.environ, **host.env}, timeout=1800).stdout
    return text.split("# EOF\n")[:-1]


def in_turn(values, minutes):
    """{minute: value} as promtool's input."""
    return " ".join(str(values.get(minute, "stale" if minute - 1 in values else "_"))
                    for minute in range(minutes))


class Life:
    """What happens to one host in each minute. Every fault lasts from a fifth of the time to four fifths."""

    def __init__(self, name, host, minutes):
        self.name, self.host, self.minutes = name, host, minutes
        self.fault = range(minutes // 5, 4 * minutes // 5) if host.alert else range(0)
        self.is_target = {"joins": range(minutes // 3, minutes), "leaves": range(2 * minutes // 3)}.get(
            name, range(minutes))
        self.words, self.missed, self.busier = ["run"] * minutes, set(), set()
        draw = random.Random(name)
        for start in range(draw.randrange(15, 40), minutes - 30, 45) if not host.alert else ():
            kind = draw.choice(["restart", "reload", "pause", "lend", "down", "missed", "busier"])
            if kind in ("missed", "busier"):
                getattr(self, kind).add(start)
            else:
                length = {"pause": draw.randrange(1, 20), "down": draw.randrange(1, 4)}.get(kind, 1)
                self.words[start:start + length] = [kind] * length
        for minute in self.fault:
            self.words[minute] = {"dead": "down", "lent": "pause", "crashing": "restart"}.get(name, "run")

    def scenario(self):
        def held(counters, **more):
            return [{"pinned": counters, "cycle_counter": True, **more}], [{"pinned": 0, **more}]

        work, big_cores = self.host.work, [held(6, cpu=cpu) for cpu in (2, 3)]
        begin, end = {"taken": held(6), "pinned": ([{"pinned": 6}], [{"pinned": 0}]),
                      "shared": ([{"flexible": 6}], [{"flexible": 0}]),
                      "half": [one + other for one, other in zip(*big_cores)],
                      "slow": ([{"workload": {"busy": MEMORY_BOUND}}], [{"workload": {"busy": work}}])
                      }.get(self.name, ([], []))
        events = [{"at": 60 * minute + 7, **action}
                  for minute, actions in ((self.fault.start, begin), (self.fault.stop, end))
                  for action in actions]
        events += [{"at": 60 * minute + 31, "workload": {"busy": {**work, "ghz": work["ghz"] * factor}}}
                   for minute, factor in zip(sorted(self.busier), itertools.cycle([1.2, 1]))]
        uncore = {"uncore": {"families": ["yitian"]}} if self.host.uncore else {}
        return {"preset": self.host.preset, "cpus": sum(self.host.cores.values()) or 2, "speed": 0,
                "workload": {"busy": work}, "events": events, **uncore}

    def scrapes(self):
        ends = list(itertools.accumulate(self.host.cores.values(), initial=0))
        cores = [f"{core}={first}-{end - 1}" for core, first, end in zip(self.host.cores, ends, ends[1:])]
        return live(self.scenario(), self.words, *cores)

    def truth(self, minute):
        """What the simulator's counts do not say."""
        is_slow = self.host.work is MEMORY_BOUND or (self.name == "slow" and minute in self.fault)
        # The small Graviton counts neither memory stalls nor the last level; "pinned" has only cycles.
        verdict = {"idle": "idle", "graviton": "backend"}.get(self.name, "memory" if is_slow else "none")
        if self.name == "pinned" and minute in self.fault:
            verdict = "unknown"
        for core, cpus in self.host.cores.items():
            yield f'true_cpus{{core="{core}"}}', cpus
            yield f'true_bottleneck{{core="{core}",bottleneck="{verdict}"}}', 1
        if self.host.uncore:
            yield "true_bytes", BYTES_PER_SECOND
        if self.host.alert and self.fault.start <= minute < self.fault.stop + MINUTES_TO_CLEAR:
            is_due = self.fault.start + MINUTES_TO_FIRE[self.host.alert] <= minute < self.fault.stop
            yield f'true_fault{{alertname="{self.host.alert}"}}', int(is_due)

    def series(self, wanted):
        """{series: {minute: value}}, with the target's labels."""
        found, started, reloads = collections.defaultdict(dict), 0, 0
        for minute, (word, text) in enumerate(zip(self.words, self.scrapes(), strict=True)):
            if word == "restart" or self.words[minute - 1] == "down":
                started, reloads = 60 * minute - 58, 0
            reloads += word == "reload"
            lines = [line.rsplit(" ", 1) for line in wanted.findall(text)]
            truth = [*(line for line in lines if line[0].startswith("true_")), *self.truth(minute)]
            is_up = word != "down" and minute not in self.missed
            served = [("up", int(is_up))] + is_up * [
                *(line for line in lines if not line[0].startswith("true_")),
                ("process_start_time_seconds", started),
                ('pmu_exporter_reloads_total{result="success"}', reloads),
                ("pmu_exporter_last_reload_successful", int(self.name != "typo" or minute not in self.fault))]
            env = "new" if self.name == "relabelled" and minute > self.minutes // 2 else "old"
            for target, samples in (("", truth), (f',env="{env}"', served * (minute in self.is_target))):
                for name, value in samples:
                    found[name, target][minute] = value
        return [{"series": self.label(*key), "values": in_turn(values, self.minutes)}
                for key, values in found.items()]

    def label(self, series, more):
        name, _, labels = series.rstrip("}").partition("{")
        return f'{name}{{job="{self.host.job}",instance="{self.name}"{more},{labels}}}'


HOST, CORE = "job, instance", "job, instance, core"
STEADY = f"and on ({HOST}) instance:pmu_steady:bool5m"


def true_rate(part, metric=".+"):
    return f'rate(true_{part}_total{{metric=~"{metric}"}}[5m])'


def of_job(part):
    """A job's sums hold the metrics that its steady hosts serve."""
    served = f"and on ({CORE}, metric) pmu_metric_{part}_total"
    return f"sum by (job, core, metric) ({true_rate(part)} {served} {STEADY})"


RATIO = f"{true_rate('numerator')} / {true_rate('denominator')}"
IPC = f"{true_rate('numerator', 'ipc')} / {true_rate('denominator', 'ipc')}"
CYCLES = true_rate("denominator", "ipc")
CLOCKED = f"and on ({CORE}) instance_core:pmu_events_per_cpu:rate5m"
LOADED = f"{IPC} and on ({CORE}) instance_core:pmu_loaded_ipc:ratio_rate5m"
WITH_PLATFORM = f"({LOADED}) * on ({CORE}) group_left (platform) group by ({CORE}, platform) (pmu_info)"
TO_PEERS = (f"({WITH_PLATFORM}) / on (job, platform, core) group_left () "
            f"quantile by (job, platform, core) (0.5, {WITH_PLATFORM})")
LOST = (f"(({RATIO}) and on ({CORE}, metric) instance_core:pmu_largest_loss:ratio_rate5m) "
        f"* on ({CORE}) group_left () {CYCLES} and on ({CORE}) instance_core:pmu_lost_cycles:rate5m")

# For each recorded measurement: the labels to match on, and its true value.
TRUTH = {
    "job:pmu_hosts:count": ("job", "sum by (job) (up)"),
    "job_core:pmu_metric_numerator:rate5m": ("job, core, metric", of_job("numerator")),
    "job_core:pmu_metric_denominator:rate5m": ("job, core, metric", of_job("denominator")),
    "instance_core:pmu_cpus:avg5m": (CORE, "true_cpus"),
    "instance_core:pmu_events_per_cpu:rate5m": (f"{CORE}, event", "(" + " or ".join(
        f'label_replace({true_rate(part, "ipc")}, "event", "{event}", "", "")'
        for part, event in (("numerator", "inst_retired"), ("denominator", "cpu_cycles")))
        + f") / on ({CORE}) group_left () true_cpus"),
    "job_core:pmu_cycles:rate5m": ("job, core", f"sum by (job, core) ({CYCLES} {CLOCKED})"),
    "job_core:pmu_cpus:avg5m": ("job, core", f"sum by (job, core) (true_cpus {CLOCKED})"),
    "instance_core:pmu_metric:ratio_rate5m": (f"{CORE}, metric", RATIO),
    "instance_core:pmu_high_metric:ratio_rate5m": (f"{CORE}, metric", RATIO),
    "instance_core:pmu_largest_loss:ratio_rate5m": (f"{CORE}, metric", RATIO),
    "instance_core:pmu_outlier_metric:ratio_rate5m": (f"{CORE}, metric", RATIO),
    "instance_core:pmu_loaded_ipc:ratio_rate5m": (CORE, IPC),
    "job_platform_core:pmu_loaded_hosts:count": ("job, platform, core",
                                                 f"count by (job, platform, core) ({WITH_PLATFORM})"),
    "instance_core:pmu_ipc_to_peers:ratio": (CORE, TO_PEERS),
    "instance_core:pmu_lost_cycles:rate5m": (CORE, LOST),
    "job_core:pmu_lost_cycles:rate5m": ("job, core", f"sum by (job, core) ({LOST})"),
    "instance:pmu_memory_bytes:rate5m": (HOST, "true_bytes"),
    "job:pmu_memory_bytes:rate5m": ("job", f"sum by (job) (true_bytes {STEADY})"),
}

FIRING = 'ALERTS{alertstate="firing"}'
SOUND_FOR_10M = ('(count_over_time(pmu_hardware_available{instance=~"large|n1|guest|board|joins"}[599s]) '
                 f"== 10 unless on ({HOST}) (changes(process_start_time_seconds[10m]) > 0 "
                 "or max_over_time(pmu_paused[10m]) == 1 or changes(pmu_exporter_pauses_total[10m]) > 0 "
                 "or changes(pmu_exporter_reloads_total[10m]) > 0))")
SETTLED = "(count_over_time(true_bottleneck[419s]) == 7 and true_bottleneck)"
OTHER_CHECKS = {
    "an alert without a fault": f"{FIRING} unless on (instance, alertname) true_fault",
    "a fault without its alert": f"true_fault == 1 unless on (instance, alertname) {FIRING}",
    "an alert without the target's labels": 'ALERTS{env=""}',
    "a wrong verdict": f"instance_core:pmu_bottleneck:info and on ({CORE}) {SETTLED} "
                       f"unless on ({CORE}, bottleneck) true_bottleneck",
    "a sound host without a verdict": f"{SOUND_FOR_10M} unless on ({HOST}) instance_core:pmu_bottleneck:info",
    "coverage is not whole": f'abs(instance_core:pmu_coverage:ratio_rate5m - 1) > {TOLERANCE} '
                             f"unless on ({HOST}) true_fault",
}


def checks():
    """{what is wrong: the series that show it}."""
    return OTHER_CHECKS | {
        name: f"abs({name} / on ({labels}) group_left () ({truth}) - 1) > {TOLERANCE}"
        for name, (labels, truth) in TRUTH.items()}


def run_rules(lives, tests, folder, version, more_rules=()):
    """Fails unless each of `tests`, made by rules.expect(), holds."""
    files = [*rules.FILES, folder / "more.yml"]
    files[-1].write_text(json.dumps({"groups": [{"name": "more", "rules": list(more_rules)}]}))
    names = "|".join(set(re.findall(r"\b(?:pmu|true)_\w+", "".join(file.read_text() for file in files))))
    wanted = re.compile(rf'^(?:{names})\b(?!.*event="(?!cpu_cycles"|inst_retired")).*', re.M)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        inputs = [one for series in pool.map(lambda life: life.series(wanted), lives) for one in series]
    rules.check(prometheus.program("promtool", version), folder, inputs, tests, files=files, timeout=3600)


def judge(minutes, folder, version):
    wrong = [{"record": "wrong", "labels": {"what": what},
              "expr": f"max by ({CORE}, metric, alertname) ({shown})"} for what, shown in checks().items()]
    compared = [{"record": "compared", "labels": {"what": name},
                 "expr": f"group({name} and on ({labels}) ({truth}))"}
                for name, (labels, truth) in TRUTH.items()]
    lives = [Life(name, host, minutes) for name, host in make_hosts().items()]
    slow, last = lives[-1].fault, minutes - 1
    since = 'instance_core:pmu_bottleneck_since:timestamp{instance="slow"}'
    tests = [
        *(rules.expect("max_over_time(wrong[31m])", {}, minute) for minute in [*range(0, minutes, 30), last]),
        *(rules.expect(f'count(count_over_time(compared{{what="{name}"}}[{minutes}m]) > {0.6 * minutes})',
                       {"{}": 1}, last) for name in TRUTH),
        rules.expect(f"count({since} >= {60 * slow.start} <= {60 * (slow.start + 5)})", {"{}": 1},
                     slow.stop - 1)]
    run_rules(lives, tests, folder, version, wrong + compared)
