"""A simulated fleet with steady work, and a real Prometheus that has scraped it and run our rules.

The rules' 5 minutes are cut to WINDOW seconds. One host turns memory-bound after a while. What was scraped
before that is also put a week into the past, and, without the recorded series, a day into the past.
"""
import contextlib
import dataclasses
import http.server
import json
import signal
import threading
import time

from support import process, rules, sim, spe
from support.prometheus import Prometheus

WINDOW = 5
INTERVAL = 1.2  # the daemon reads its counters for a scrape at most once a second
DAY = 86400

TYPICAL = {"ghz": 2.5, "ipc": 1.6, "kernel_share": 0.2, "retiring": 0.25, "bad_speculation": 0.1,
           "frontend_bound": 0.2, "frontend_stall": 0.15, "backend_stall": 0.4, "memory_stall": 0.25,
           "branch_mpki": 3, "l1i_mpki": 6, "l1d_mpki": 12, "l2_mpki": 4, "llc_read_mpki": 1.5,
           "itlb_mpki": 0.2, "dtlb_mpki": 0.8}
MEMORY_BOUND = {**TYPICAL, "ipc": 0.4, "retiring": 0.06, "bad_speculation": 0.03, "frontend_bound": 0.05,
                "backend_stall": 0.8, "memory_stall": 0.7, "llc_read_mpki": 15}
HEALTHY = {**TYPICAL, "ipc": 2.4, "retiring": 0.45, "bad_speculation": 0.08, "frontend_bound": 0.17,
           "frontend_stall": 0.1, "backend_stall": 0.2, "memory_stall": 0.08}
SLOW_HOST = "v2-slow"
OWN_RATE = {"version": 1, "extends": "auto", "metrics": {"fill_bytes": {
    "formula": "64 * ll_cache_miss_rd / duration_time", "unit": "bytes/s",
    "help": "<b>Lines</b> from DRAM."}}}
WITH_OWN_RATE = ("v2-a", "v2-b", SLOW_HOST, "v2-idle")

# Each has a CPU to itself.
CGROUPS = {"/system.slice/victim.service": {"ipc": 0.5, "backend_stall": 0.75, "llc_read_mpki": 2},
           "/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_123456789abc.slice":
               {"ipc": 1.2, "backend_stall": 0.5, "llc_read_mpki": 15}}
POD_UID = "0a1b2c3d-0000-4000-8000-123456789abc"
OPERATIONS = [{"type": spe.LOAD, "total": 300, "issue": 20, "translation": 40, "source": 14, "events": 0x22E},
              *[{"type": spe.LOAD, "total": 6, "issue": 2, "translation": 1, "source": 0, "events": 0x6}] * 3,
              {"type": spe.BRANCH, "total": 5, "events": 0x82}]
REQUESTS = {"v2-a": 2000, "v2-slow": 1000, "n1-a": 500, "elsewhere": 9000}  # a second


@dataclasses.dataclass
class Cores:
    core: str
    cpus: int
    work: dict


@dataclasses.dataclass
class Host:
    job: str
    preset: str
    cores: list
    scenario: dict = dataclasses.field(default_factory=dict)
    flags: tuple = ()
    slice: float = 0.15  # estimates stop growing after two rotations, which a busy machine must not reach


def cores(core, cpus, **work):
    return Cores(core, cpus, {**TYPICAL, **work})


def server(preset, run, read, written, *flags, **scenario):
    """The V2 hosts have memory controllers and a mesh, and the N1 hosts only a mesh."""
    uncore = {"families": ["yitian", "cmn-700"] if preset == "v2" else ["cmn-600"], "hit_ratio": 0.75,
              "read_bytes_per_second": read, "written_bytes_per_second": written}
    return Host("web", preset, [run], {"uncore": uncore, **scenario}, ("--uncore", *flags))


def hosts():
    """Sizes and speeds differ, so that a mean of ratios would be wrong."""
    v2, n1 = "neoverse-v2", "neoverse-n1"
    groups = [{"path": path, "cpus": str(cpu), "share": 1, "busy": work}
              for cpu, (path, work) in enumerate(CGROUPS.items())]
    return {
        "v2-a": server("v2", cores(v2, 8), 20e9, 10e9),
        "v2-b": server("v2", cores(v2, 2, ipc=1.8, ghz=3, retiring=0.3), 6e9, 2e9),
        "v2-c": server("v2", cores(v2, 4, ipc=1.5, ghz=2), 5e9, 2e9),
        SLOW_HOST: server("v2", cores(v2, 4), 9e9, 3e9),
        "v2-idle": server("v2", cores(v2, 4, ipc=0.2, ghz=0.01), 2e7, 1e7),
        "n1-a": server("n1", cores(n1, 4, ipc=1.1, backend_stall=0.45), 3e9, 1e9,
                       "--spe", "--spe.period=262144", "--spe.cpu-budget=50%",
                       spe={"operations": OPERATIONS, "operations_per_second": 2e8}),
        "n1-b": server("n1", cores(n1, 2, ipc=0.9, frontend_stall=0.25), 2e9, 1e9),
        "board": Host("edge", "big-little", [cores("cortex-a55", 2, ipc=0.6, ghz=1.8),
                                             cores("cortex-a76", 2, ipc=1.4, ghz=2.4)]),
        # Its split metrics grow once a rotation, so many rotations must fit the window.
        "guest": Host("small", "guest", [cores(v2, 2, ipc=1.3)], slice=0.02),
        "no-pmu": Host("small", "no-pmu", []),
        # With one group its cgroups' counts are exact; estimates would be noisy in so short a window.
        "pods": Host("cluster", "v1", [], {"cores": [{"counters": 31}], "cgroups": {"groups": groups}},
                     ("--cgroups=/*.slice/*",)),
    }


def instance(name):
    return f"{name}:10074"


class Neighbours(http.server.BaseHTTPRequestHandler):
    """Stands in for an application, node_exporter and kube-state-metrics."""

    def do_GET(self):
        now = round(time.time(), 3)
        series = {f'http_requests_total{{instance="{name}:8080"}}': rate * now
                  for name, rate in REQUESTS.items()}
        series |= {"process_cpu_seconds_total": 8 * now, "process_resident_memory_bytes": 1e12,
                   'node_cpu_seconds_total{instance="v2-idle:9100",mode="user"}': 0.016 * now,
                   f'kube_pod_info{{uid="{POD_UID}",namespace="shop",pod="cart-0"}}': 1}
        body = "".join(f"{name} {value} {round(now * 1000)}\n" for name, value in series.items()).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def shorten(text):
    text = text.replace("[5m]", f"[{WINDOW}s]").replace("    interval: 5m\n", "")
    return text.replace("offset 5m", f"offset {WINDOW}s").replace("offset 10m", "offset 2s")


def start_hosts(stack, fleet):
    daemons = {}
    for name, host in fleet.items():
        work = [run.work for run in host.cores for _ in range(run.cpus)]
        events = [{"at": 0, "cpu": cpu, "workload": {"busy": busy}} for cpu, busy in enumerate(work)]
        scenario = {"preset": host.preset, "cpus": len(work) or 2, "events": events, **host.scenario}
        daemons[name] = stack.enter_context(sim.Daemon(scenario, f"--slice={host.slice}s", *host.flags))
    return daemons


def start_prometheus(stack, fleet, daemons, folder, *jobs, **options):
    rule_files = []
    for file in rules.FOLDER.iterdir():
        rule_files.append(folder / file.name)
        rule_files[-1].write_text(shorten(file.read_text()))
    targets = [{"targets": [daemon.address], "labels": {"job": fleet[name].job, "instance": instance(name)}}
               for name, daemon in daemons.items()]
    return stack.enter_context(Prometheus(interval=f"{INTERVAL * 1000:.0f}ms", rule_files=rule_files,
                                          **options,
                                          jobs=[{"job_name": "pmu", "static_configs": targets}, *jobs]))


def start_neighbours(stack):
    listener = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Neighbours))
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    stack.callback(listener.shutdown)
    return {"job_name": "others", "honor_labels": True,
            "static_configs": [{"targets": [f"127.0.0.1:{listener.server_port}"]}]}


def calm_moment(prometheus, n_targets, after):
    """The time of a run of the rules over a whole window after `after`.

    A scrape bears the time at which it began, so one that a busy machine holds up bends every rate. Such
    windows are passed over: in a calm one, the daemons' own counts of seconds agree with Prometheus's clock.
    """
    clocks = shorten('rate(pmu_event_counted_seconds_total{core!="", event="cpu_cycles"}[5m]) '
                     "/ ignoring (event) pmu_cpus")
    all_up = shorten(f"count(min_over_time(up[5m]) == 1 and count_over_time(up[5m]) >= 4) == {n_targets}")
    calm = (f"max(abs({clocks} - 1)) < 0.005 and {all_up} "
            "and max(abs(instance_core:pmu_coverage:ratio_rate5m - 1)) < 0.005 "
            "and count(instance:pmu_steady:bool5m) == count(pmu_hardware_available)")

    def look():
        time.sleep(0.2)
        settled = time.time() - 1.3  # by now every scrape that began before then has ended
        last_rule = prometheus.query("timestamp(job:pmu_memory_bytes:rate5m)", time=settled)
        moment = last_rule[0][1] if last_rule else 0
        return moment > after + WINDOW and prometheus.query(calm, time=moment) and moment
    return process.wait_until(look, lambda: f"a calm window: {prometheus.query(clocks)}",
                              3 * process.PATIENCE)


def backfill(results, shift, storage):
    """Writes the result of a query for a range vector into Prometheus's storage, `shift` seconds later."""
    file = storage.parent / "past.txt"
    with open(file, "w") as out:
        for series in results:
            labels = ",".join(f"{name}={json.dumps(value)}" for name, value in series["metric"].items()
                              if name != "__name__")
            for moment, value in series["values"]:
                print(f"{series['metric']['__name__']}{{{labels}}} {value} {moment + shift:.4f}", file=out)
        print("# EOF", file=out)
    process.run("promtool", "tsdb", "create-blocks-from", "openmetrics", file, storage)


@dataclasses.dataclass
class Fleet:
    prometheus: Prometheus
    moment: float
    hosts: dict
    hosts_before: dict


@contextlib.contextmanager
def scraped(folder):
    """v2-c gets a config of its own, which then fails to reload."""
    fleet, storage, config = hosts(), folder / "data", folder / "config.json"
    config.write_text(json.dumps({"version": 1, "extends": "auto", "metrics": {
        "cpi": {"formula": "cpu_cycles / inst_retired", "sets": ["default"]}}}))
    fleet["v2-c"].flags += (f"--pmu-config={config}", "--metric-sets=default")
    (folder / "rate.json").write_text(json.dumps(OWN_RATE))
    for name in WITH_OWN_RATE:
        fleet[name].flags += (f"--pmu-config={folder}/rate.json",)

    with contextlib.ExitStack() as stack:
        daemons = start_hosts(stack, fleet)
        config.write_text("{")
        daemons["v2-c"].signal(signal.SIGHUP)
        live = start_prometheus(stack, fleet, daemons, folder, start_neighbours(stack), storage=storage)
        before = calm_moment(live, len(fleet) + 1, time.time())
        daemons[SLOW_HOST].act(workload={"busy": MEMORY_BOUND})
        fleet[SLOW_HOST].cores[0].work = MEMORY_BOUND
        groups = daemons[SLOW_HOST].scrape().value("pmu_groups", core="neoverse-v2")
        longest_rotation = groups * fleet[SLOW_HOST].slice * 1.25
        moment = calm_moment(live, len(fleet) + 1, time.time() + longest_rotation)
        past = live.api("query", query=f'{{__name__=~".+"}}[{3 * WINDOW}s]', time=before)["result"]

    backfill(past, moment - before - 7 * DAY, storage)
    backfill([series for series in past if ":" not in series["metric"]["__name__"]], moment - before - DAY,
             storage)
    with Prometheus(storage=storage) as prometheus:
        yield Fleet(prometheus, moment, fleet, hosts())
