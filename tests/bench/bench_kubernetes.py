"""What the rules of workloads cost a real Prometheus at 1,000 nodes of 250 pods, of which each node replaces
20 a minute. It takes about 15 minutes, and 15 GB of memory.

The raw series are made up here and scraped. What the rules would have recorded in the last hour, day and week
is written into the storage beforehand.
"""
import functools
import http.server
import math
import signal
import tempfile
import threading
import time
from pathlib import Path

import yaml

from support import pods, process, prometheus, rules

NODES, PODS, REPLACED_A_MINUTE, WORKLOADS = 1000, 250, 20, 2000
BUSY_EVERY, SLOWED_EVERY = 4, 100  # of pods, and of nodes
CORE = 'job="cluster",core="neoverse-v2"'
MINUTE, HOUR, DAY = 60, 3600, 86400


def pods_at(moment):
    first = int(moment * REPLACED_A_MINUTE / MINUTE)
    return range(first, first + PODS)


@functools.lru_cache(4 * PODS)
def labels(pod):
    """With @ for the node, and # for the workload's number."""
    name = f"service#-7d4b9c8f6d-{pod % 100000:05}"
    path = pods.container(f"team/{name}/app")["path"]
    return (f'{CORE},instance="node-@",cgroup="{path}",namespace="team",pod="{name}",container="app",'
            'workload="service#"', f'cgroup_name="team/{name}/app"')


def busy(pod):
    return pod % BUSY_EVERY == 0


def placed(pod, node):
    own, name = (text.replace("#", str((pod // BUSY_EVERY + 61 * node) % WORKLOADS)) for text in labels(pod))
    return own.replace("@", str(node)), name


class Nodes(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        node, now, lines = int(self.path[1:]), time.time(), []
        for pod in pods_at(now):
            age = now - (pod - PODS + 1) * MINUTE / REPLACED_A_MINUTE
            cycles, own = age * (1e9 if busy(pod) else 2e7), placed(pod, node)[0]
            cpi = 2 if node % SLOWED_EVERY == 0 else 1
            counts = {"cpu_cycles": cycles, "inst_retired": cycles / cpi, "ll_cache_miss_rd": cycles / 500}
            lines += [f'pmu_cgroup_events_total{{{own},pmu="p",event="{event}"}} {count:.0f}\n'
                      for event, count in counts.items()]
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write("".join(lines).encode())

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = NODES


def recorded(family, moments, value):
    """Lines of OpenMetrics for a series of each busy pod."""
    lives = {}
    for moment in moments:
        for pod in filter(busy, pods_at(moment)):
            lives.setdefault(pod, []).append(moment)
    for node in range(NODES):
        for pod, life in lives.items():
            series = f"{family}{{{','.join(placed(pod, node))}}} {value}"
            yield "".join(f"{series} {moment}\n" for moment in life)


def moments_of_workloads(now):
    for name, value in (("log_cpi:avg", 0), ("log_cpi_squared:avg", 0), ("cpi:avg", 1),
                        ("instructions:max_rate5m", 1e9)):
        for workload in range(WORKLOADS):
            own = f'namespace="team",container="app",workload="service{workload}"'
            series = f"workload:pmu_{name}{{{CORE},{own}}}"
            yield "".join(f"{series} {value + 1e-3 * abs(math.sin(moment)):.6f} {moment}\n"
                          for moment in range(now - 7 * DAY, now - HOUR // 2, 5 * MINUTE))


def backfill(parts, folder):
    with open(folder / "past.txt", "w") as file:
        for part in parts:
            file.writelines(part)
        file.write("# EOF\n")
    process.run(prometheus.program("promtool", "3"), "tsdb", "create-blocks-from",
                "--max-block-duration=500h",
                "openmetrics", folder / "past.txt", folder / "data", timeout=1800)
    (folder / "past.txt").unlink()


def write_past(folder):
    """The hour ends before the first scrape, and the rules are measured about 10 minutes after that."""
    now = int(time.time())
    backfill([moments_of_workloads(now)], folder)
    now = int(time.time())
    backfill([recorded("cgroup:pmu_cpi:ratio_rate5m",
                       range(now - DAY - 5 * MINUTE, now - DAY + 30 * MINUTE, MINUTE), 1),
              recorded("cgroup:pmu_cpi:ratio_rate5m", range(now - 5 * MINUTE, now, MINUTE), 1),
              recorded("cgroup:pmu_host_share:ratio_rate5m", range(now - HOUR, now, MINUTE), 0.016)], folder)


def main():
    groups = {group["name"].rpartition("-")[2]: group
              for group in yaml.safe_load(rules.FILES[0].read_text())["groups"][1:]}
    with tempfile.TemporaryDirectory() as name, Server(("127.0.0.1", 0), Nodes) as nodes:
        folder, file = Path(name), Path(name) / "rules.yml"
        write_past(folder)
        threading.Thread(target=nodes.serve_forever, daemon=True).start()
        job = {"job_name": "cluster", "honor_labels": True, "scrape_interval": "15s", "scrape_timeout": "15s",
               "static_configs": [{"targets": [f"127.0.0.1:{nodes.server_port}"],
                                   "labels": {"__metrics_path__": f"/{node}", "instance": f"node-{node}"}}
                                  for node in range(NODES)]}

        def load(*chosen):
            file.write_text(yaml.dump({"groups": [{**group, "interval": "1m"} for group in chosen]}))

        load()
        with prometheus.Prometheus(interval="1m", jobs=[job], rule_files=[file], storage=folder / "data",
                                   program=prometheus.program("prometheus", "3")) as server:
            for seconds, chosen in ((270, groups.values()), (200, ())):
                time.sleep(seconds)
                load(*chosen)
                moment = time.time()
                server.signal(signal.SIGHUP)
            nodes.shutdown()
            nodes.server_close()
            time.sleep(20)
            report(server, moment, groups)


def report(server, moment, groups):
    def count(expression):
        return sum(value for _, value in server.query(f"count({expression})", time=moment))

    print(f"{NODES:,} nodes of {PODS} pods, scraped every 15 s; {WORKLOADS:,} workloads with a week of "
          "baseline.\n")
    print("| | |\n|---|---:|")
    for title, expression in (("Raw series in the last 5 minutes",
                               "count_over_time(pmu_cgroup_events_total[5m])"),
                              ("Scrapes that worked, of 20,000", None),
                              ("Busy cgroups", "cgroup:pmu_cpi:ratio_rate5m"),
                              ("Baselines", "workload:pmu_highest_usual_cpi:ratio")):
        number = count(expression) if expression else server.query("sum(sum_over_time(up[5m]))",
                                                                   time=moment)[0][1]
        assert number > 0, title
        print(f"| {title} | {number:,.0f} |")
    for name, group in groups.items():
        costs = {rule["record"]: server.cpu_seconds(lambda: count(rule["expr"])) for rule in group["rules"]}
        dearest = ", ".join(f"`{rule}` {cost:.1f}" for rule, cost in costs.items() if cost >= 2)
        print(f"| CPU time of the group `{name}`, once | {sum(costs.values()):.1f} s ({dearest}) |")


if __name__ == "__main__":
    main()
