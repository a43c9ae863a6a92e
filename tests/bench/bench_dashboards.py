"""What the recording rules and the Fleet dashboard cost a real Prometheus at 10,000 hosts.

The hosts are copies of one simulated daemon's series, cut down to the families that the rules read. It takes
9 minutes, since the rules' window must fill.
"""
import http.server
import itertools
import re
import shutil
import signal
import statistics
import tempfile
import threading
import time
from pathlib import Path

import yaml

from support import grafana, paths, sim
from support.prometheus import Prometheus

TARGETS, HOSTS_A_TARGET, JOBS = 100, 100, 20
RULES = paths.ROOT / "dashboards/prometheus/recording-rules.yml"
SPEED, WINDOW, RANGE = 100, 300, 6 * 3600


def one_host():
    """Each series as (name, labels, value now, growth a second)."""
    with sim.Daemon({"preset": "v2", "cpus": 64, "speed": SPEED}) as daemon:
        metrics = daemon.scrape_until(lambda now: now.total("pmu_exporter_switches_total") > 6400)
    seconds = metrics.value("pmu_event_counted_seconds_total", event="cpu_cycles") / 64
    wanted = set(re.findall(r"\bpmu_\w+", RULES.read_text()))

    def growth(sample):
        if sample.name == "pmu_exporter_read_time_seconds":
            return 1
        return sample.value / seconds if sample.name.endswith("_total") else 0

    return [(sample.name, "".join(f',{name}="{value}"' for name, value in sample.labels.items()),
             sample.value, growth(sample))
            for sample in metrics.samples
            if sample.name in wanted and sample.labels.get("event") in (None, "cpu_cycles", "inst_retired")]


def serve(series):
    start = time.time()

    class Hosts(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            target, seconds = int(self.path[1:]), time.time() - start
            own = f'job="job-{target % JOBS}",instance="@"'
            one = "".join(f"{name}{{{own}{labels}}} {value + rate * seconds}\n"
                          for name, labels, value, rate in series)
            self.send_response(200)
            self.end_headers()
            for number in range(HOSTS_A_TARGET):
                self.wfile.write(one.replace("@", f"{target}-{number}").encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hosts)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def open_fleet(prometheus, moment):
    view = grafana.View(prometheus, "pmu-fleet", moment, RANGE, step=30)
    for target in itertools.chain(*(panel["targets"] for panel in grafana.panels(view.dashboard))):
        view.run(target)
    return view


def main():
    series = one_host()
    server = serve(series)
    job = {"job_name": "pmu", "honor_labels": True, "scrape_interval": "15s", "scrape_timeout": "15s",
           "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"],
                               "labels": {"__metrics_path__": f"/{target}"}} for target in range(TARGETS)]}
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    with tempfile.NamedTemporaryFile("w") as file, \
            Prometheus(interval="1m", jobs=[job], rule_files=[shutil.copy(RULES, file.name)]) as prometheus:
        time.sleep(WINDOW + 150)  # and two runs of the rules
        moment = time.time()
        server.shutdown()
        server.server_close()
        Path(file.name).write_text("groups: []")  # so that only the queries below take CPU time
        prometheus.signal(signal.SIGHUP)
        time.sleep(20)
        view = open_fleet(prometheus, moment)
        assert view.series("Hosts") == {"Hosts": TARGETS * HOSTS_A_TARGET}
        assert len(view.table("Hosts that differ most from their peers")) >= 20
        recorded = sum(value for name in {rule["record"] for rule in rules}
                       for _, value in prometheus.query(f"count({name})", time=moment))
        evaluation = sum(prometheus.cpu_seconds(lambda: prometheus.query(query, time=moment))
                         for query in (f"count({rule['expr']})" for rule in rules))
        page = statistics.median(prometheus.cpu_seconds(lambda: open_fleet(prometheus, moment))
                                 for _ in range(3))
    print(f"{TARGETS * HOSTS_A_TARGET:,} hosts in {JOBS} jobs, {len(series)} series each, every 15 s.\n")
    print("| | |\n|---|---:|")
    print(f"| Recorded series | {recorded:,.0f} |")
    print(f"| CPU time of the rules' queries, once | {evaluation:.1f} s |")
    print(f"| CPU time of all queries of the Fleet dashboard | {page:.2f} s |")


if __name__ == "__main__":
    main()
