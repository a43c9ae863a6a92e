"""A simulated cluster with injected antagonists, judged under our rules by `promtool test rules`.

The collector runs with --kubernetes on the virtual clock. The simulator has no shared cache, so this model
says what an antagonist does to its victim. Every node also has what must raise no alert and lead no list: a
noisy neighbour, a steady hog, a nearly idle pod, harmless batch jobs, deployments and restarts.
"""
import collections
import dataclasses
import math
import random
import re

from support import history, pods, rules

HOUR, DAY = 60, 24 * 60
MINUTES_TO_FIRE, MINUTES_TO_CLEAR = 30, 10
SERVICES = ["web", "api", "db", "cache"]
KINDS = ["new pod", "on and off", "old neighbour"]
CYCLES_TO_MISSES = re.compile(r'^(pmu_cgroup_events_total\{(?!.*event="stall_backend").*)\} (\S+)$', re.M)


@dataclasses.dataclass
class Incident:
    minutes: range
    victim: str
    kind: str
    slowdown: float

    def strength(self, minute):
        is_resting = self.kind == "on and off" and (minute - self.minutes.start) % 10 >= 8
        return float(minute in self.minutes and not is_resting)


@dataclasses.dataclass
class Work:
    name: str
    load: float  # of a CPU at 2.5 GHz
    cpi: float
    mpki: float


def phases(draw, minutes, shortest, longest, value):
    values = []
    while len(values) < minutes:
        values += [value()] * draw.randint(shortest, longest)
    return values


class Node:
    def __init__(self, number, minutes, incident, seed):
        self.name, self.number, self.minutes = f"node-{number}", number, minutes
        self.incident = incident or Incident(range(0), "", "", 1)
        self.seed, self.draw = seed, random.Random(f"{seed} {number}")
        draw = self.draw
        self.own = {name: draw.gauss(1, 0.02) for name in SERVICES}
        self.drift = dict.fromkeys(SERVICES, 0)
        self.noisy = phases(draw, minutes, 3, 30,
                            lambda: (draw.uniform(0.2, 1), draw.lognormvariate(0, 0.35)))
        self.batch = phases(draw, minutes, 10, 60, lambda: draw.random() < 0.25 and draw.random())
        self.words = ["restart" if draw.random() < 1 / DAY else "run" for _ in range(minutes)]
        self.truth = collections.defaultdict(dict)

    def pod(self, namespace, workload, version=""):
        draw = random.Random(f"{self.name} {workload} {version}")
        return f"{namespace}/{pods.generated_name(workload, str(version), draw)}/app"

    def release(self, service, minute):
        """Deployments roll over the nodes every 11 hours, but wait for an incident's end."""
        if minute in self.incident.minutes:
            minute = self.incident.minutes.start - HOUR // 2 + min(minute - self.incident.minutes.start, 0)
            return self.release(service, minute)[0], HOUR
        return divmod(minute + 5 * HOUR * SERVICES.index(service) + self.number % 10 + HOUR, 11 * HOUR)

    def service(self, service, minute):
        load = 0.4 - 0.2 * math.cos(2 * math.pi * minute / DAY)
        if service == "api" and 0 <= minute - 4 * self.minutes // 5 < 2 * HOUR:
            load = 1  # a crowd
        self.drift[service] = 0.95 * self.drift[service] + self.draw.gauss(0, 0.01)
        cpi = self.own[service] * (1 + 0.15 * load) * (1 + self.drift[service] + self.draw.gauss(0, 0.03))
        name = {"db": f"data/shard{self.number // 2}-{self.number % 2}/app",
                "cache": "/system.slice/cache.service"}.get(service)
        if not name:
            version, age = self.release(service, minute)
            name = self.pod("shop", service, version)
            cpi *= random.Random(f"{self.seed} {service} {version}").uniform(0.96,
                                                                             1.04) * (1 + 0.6 * (age < 6))
        base = (0.6 + 0.3 * SERVICES.index(service)) * (1.3 if self.number % 2 else 1)
        slowdown = self.incident.slowdown if service == self.incident.victim else 1.05
        slowed = 1 + (slowdown - 1) * self.incident.strength(minute)
        return Work(name, min(load * slowed, 1), base * cpi * slowed, 2 * slowed ** 2)

    def work(self, minute):
        incident, strength = self.incident, self.incident.strength(minute)
        services = {name: self.service(name, minute) for name in SERVICES}
        neighbour = Work(self.pod("search", "indexer"), 0.15, 1.2, 3)
        antagonist = neighbour if incident.kind == "old neighbour" else Work(self.pod("ml", "train"), 0, 1.5,
                                                                             0)
        if strength:
            antagonist.load, antagonist.mpki = 0.9, 15
        if 0 <= minute - incident.minutes.start < len(incident.minutes):
            self.victim = services[incident.victim].name
            self.truth[f'true_antagonist{{victim="{self.victim}",cgroup_name="{antagonist.name}"'][minute] = 1
        age = minute - incident.minutes.start
        if incident.minutes and 0 <= age < len(incident.minutes) + MINUTES_TO_CLEAR:
            self.truth[f'true_victim{{cgroup_name="{self.victim}"'][minute] = minute - incident.minutes.start
        return [*services.values(), neighbour,
                Work(self.pod("etl", "noisy"), *self.noisy[minute], 8),
                Work(self.pod("media", "hog"), 1, 2, self.draw.gauss(30, 1)),
                Work(self.pod("ops", "agent"), 0.03, self.draw.uniform(0.5, 1) * (1 + minute // 200 % 3), 5),
                *([Work(self.pod("etl", "report", self.batch[minute]), 0.6, 0.8,
                        2)] * bool(self.batch[minute])),
                *([antagonist] * (minute in incident.minutes and antagonist is not neighbour))]

    def scenario(self):
        def cgroups(minute):
            return {"groups": [{**pods.container(work.name), "cpus": str(cpu), "busy": {
                "ghz": round(2.5 * work.load, 3), "ipc": round(1 / work.cpi, 4),
                "llc_read_mpki": round(work.mpki, 2)}} for cpu, work in enumerate(self.work(minute))]}

        events = [{"at": 60 * minute - 43, "cgroups": cgroups(minute)} for minute in range(1, self.minutes)]
        return {"preset": "n1" if self.number % 2 else "v2", "cpus": 10, "speed": 0,
                "workload": {"busy": {"ghz": 0}}, "cgroups": events[0]["cgroups"], "events": events}

    def series(self, _):
        scrapes = history.live(self.scenario(), self.words, "--kubernetes")
        found = self.truth.copy()
        for minute, text in enumerate(scrapes, 1):
            for series, value in CYCLES_TO_MISSES.findall(text):
                found[series][minute] = value
        return [{"series": f'{series},job="cluster",instance="{self.name}"}}',
                 "values": history.in_turn(values, min(max(values) + 2, self.minutes))}
                for series, values in found.items()]


ALERT = 'ALERTS{alertname="PmuWorkloadSlowed", alertstate="firing"}'
ONSET = f"({ALERT} unless {ALERT} offset 1m)"
OUTCOMES = {
    "victims found in time": f"{ONSET} and on (instance, cgroup_name) true_victim <= {MINUTES_TO_FIRE}",
    "antagonists ranked first": f"topk by (instance, victim) (1, victim_cgroup:pmu_suspect:score) "
                                f"and on (instance, victim, cgroup_name) true_antagonist "
                                f"and on (instance) {ONSET} and on (instance) true_victim <= "
    f"{MINUTES_TO_FIRE}",
    "false alerts": f"{ONSET} unless on (instance, cgroup_name) true_victim"}


def judge(n_nodes, minutes, n_incidents, bounds, folder, version, seed=1):
    """`bounds` has a comparison, such as ">= 9", for the number of each of OUTCOMES."""
    draw, incidents = random.Random(seed), {}
    for place, number in enumerate(draw.sample(range(n_nodes), n_incidents)):
        start = draw.randrange(7 * HOUR, minutes - HOUR)
        incidents[number] = Incident(range(start, start + draw.randint(40, 120)), SERVICES[place % 4],
                                     KINDS[place % 3], draw.uniform(1.4, 2))
    more = [{"record": "outcome", "labels": {"what": what},
             "expr": f"group by (instance, cgroup_name) ({shown})"}
            for what, shown in OUTCOMES.items()]
    tests = []
    for what, bound in bounds.items():
        seen = f'count_over_time(outcome{{what="{what}"}}[{minutes}m])'
        number = f"({'sum' if what == 'false alerts' else 'count'}({seen}) or vector(0))"
        tests.append(rules.expect(f"{number} unless {number} {bound}", {}, minutes - 1))
    nodes = [Node(number, minutes, incidents.get(number), seed) for number in range(n_nodes)]
    history.run_rules(nodes, tests, folder, version, more)
