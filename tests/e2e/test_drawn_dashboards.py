"""The dashboards as a person sees them, on Prometheus 3, while one service is memory-bound on three hosts,
and a new pod slows an old one on a fourth.

The pictures are left in build/screenshots.
"""
import contextlib
import datetime
import json
import math
import re
import signal
import time

import pytest

from support import drawn, grafana, pods, prometheus
from support import fleet as simulated
from support.fleet import HEALTHY, MEMORY_BOUND, WINDOW, Cores, Host, instance

V2 = "neoverse-v2"
CACHE, PROXY = "/system.slice/session-cache.service", "/system.slice/proxy.service"
SERVICE_CPUS = {"large": (0, 6), "guest": (0, 0), "board": (2, 3)}


def cgroups(name, work):
    first, last = SERVICE_CPUS[name]
    proxy = {"path": PROXY, "cpus": "1" if name != "large" else "7", "share": 0.3, "busy": HEALTHY}
    return {"groups": [{"path": CACHE, "cpus": f"{first}-{last}", "share": 1, "busy": work}, proxy]}


VICTIM, ANTAGONIST = "shop/web-7d4b9c8f6d-x7k9p/app", "ml/train-b6fjt/worker"
HOG, USUAL_IPC = "media/encoder-0/ffmpeg", 2.4


def node_work(is_slowed):
    """The host as a whole has no bottleneck."""
    work = {VICTIM: {"ipc": USUAL_IPC / 2 if is_slowed else USUAL_IPC}, HOG: {"llc_read_mpki": 3},
            **({ANTAGONIST: {"llc_read_mpki": 2}} if is_slowed else {})}
    return {"groups": [{**pods.container(name), "cpus": str(cpu), "busy": {**HEALTHY, **own}}
                       for cpu, (name, own) in enumerate(work.items())]}


def baseline():
    """Seven hours of the moments that the rules would have recorded for the victim's workload."""
    labels = {"job": "cluster", "core": V2, "namespace": "shop", "workload": "web", "container": "app"}
    moments = {"log_cpi:avg": -math.log(USUAL_IPC), "log_cpi_squared:avg": math.log(USUAL_IPC) ** 2,
               "instructions:max_rate5m": 2.5e9 * USUAL_IPC}
    return [{"metric": {"__name__": f"workload:pmu_{name}", **labels},
             "values": [(moment, value) for moment in range(-8 * 3600, -3600, 60)]}
            for name, value in moments.items()]


def make_hosts(config):
    def serving(name, job, preset, cpus, seconds):
        work = cgroups(name, HEALTHY)
        scenario = {"cpus": cpus, "workload": {"busy": {"ghz": 0}}, "cgroups": work,
                    "events": [{"at": 0.01, "cgroups": work}]}
        flags = ("--cgroups=/system.slice/*", "--cgroups.detail=all", f"--pmu-config={config}")
        return Host(job, preset, [], scenario, flags, seconds)

    spe = {"operations": simulated.OPERATIONS, "operations_per_second": 1e8}
    return {"large": serving("large", "web", "v2", 64, 0.05),
            "guest": serving("guest", "small", "guest", 2, 0.02),
            "board": serving("board", "edge", "big-little", 4, 0.05),
            "metal": simulated.server("v2", Cores(V2, 8, HEALTHY), 20e9, 10e9, "--spe", "--spe.period=262144",
                                      "--spe.cpu-budget=50%", f"--pmu-config={config}", spe=spe),
            "node": Host("cluster", "v2", [], {"cpus": 3, "workload": {"busy": {"ghz": 0}},
                                               "events": [{"at": 0.01, "cgroups": node_work(False)}],
                                               "cgroups": node_work(False)}, ("--kubernetes",), 0.05),
            "no-pmu": Host("small", "no-pmu", [])}


HOSTS = make_hosts("")


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    (folder / "config.json").write_text(json.dumps(simulated.OWN_RATE))
    hosts = make_hosts(folder / "config.json")
    with contextlib.ExitStack() as stack:
        program = prometheus.program("prometheus", "3")
        with contextlib.ExitStack() as running:
            daemons = simulated.start_hosts(running, hosts)
            simulated.backfill(baseline(), time.time(), folder / "data")
            server = simulated.start_prometheus(stack, hosts, daemons, folder, program=program,
                                                storage=folder / "data")
            start = simulated.calm_moment(server, len(hosts), time.time())
            daemons["metal"].signal(signal.SIGHUP)
            for name in SERVICE_CPUS:
                daemons[name].act(cgroups=cgroups(name, MEMORY_BOUND))
            daemons["node"].act(cgroups=node_work(True))
            end = simulated.calm_moment(server, len(hosts), time.time() + WINDOW)
        yield stack.enter_context(drawn.viewer(server, simulated.INTERVAL, start - WINDOW, end))


def by_title(panels):
    return {panel.title: panel for panel in panels}


def on_host(name):
    return {"job": HOSTS[name].job, "instance": instance(name)}


VIEWS = [*((uid.removeprefix("pmu-"), "") for uid in grafana.DASHBOARDS
           if uid not in ("pmu-host", "pmu-suspects")),
         *(("host", name) for name in HOSTS),
         *((uid, "no-pmu") for uid in ("workloads", "suspects", "metric", "memory-latency")),
         ("workloads", "guest")]


def without_data(dashboard, host, panels):
    """The panels that have nothing to show, by what each host was given."""
    titles = {panel.title for panel in panels}
    if host == "no-pmu":
        return titles - {"Hardware events", "Platform", "Switches and faults", "Not served"}
    if dashboard == "host":
        return ({"Memory bandwidth", "Hit ratios outside the cores"} if host != "metal" else set()) | (
            {"Not served"} if host != "board" else set()) | ({"Workloads"} if host == "metal" else set())
    return {"compare": {title for title in titles if "per request" in title},
            "health": {"Hosts to mend", "Hosts whose reload failed"},
            "workloads": {"Memory bandwidth of the busiest hosts", "Slowed workloads"} if host else set()
            }.get(dashboard, set())


@pytest.mark.parametrize("dashboard, host", VIEWS)
def test_every_panel_has_data_or_says_why_not(viewer, dashboard, host):
    panels = viewer.open(dashboard, **(on_host(host) if host else {}))
    viewer.page.screenshot(f"{dashboard}-{host}".rstrip("-"))
    model = grafana.panels(grafana.DASHBOARDS[f"pmu-{dashboard}"])
    assert len(panels) >= len(model)
    assert {panel.title for panel in panels if panel.sentence} == without_data(dashboard, host, panels)
    assert {panel.title: panel.clipped for panel in panels if panel.clipped} == {}
    for panel in panels:
        assert panel.text.strip() and not re.search(r"No data|Value #|NaN|undefined|[${]", panel.text), panel
        assert panel.sentence or panel.type != "timeseries" or panel.legend, panel
        assert not any(", at " in name for name in panel.legend), "a band has no legend of its own"


def test_fleet_names_the_three_hosts_and_a_click_leads_to_the_service(viewer):
    first = viewer.open("fleet")[0]
    rows = first.records()
    assert [(row["instance"], row["core"], row["bottleneck"]) for row in rows] == [
        (instance("large"), V2, "Memory-bound"), (instance("board"), "cortex-a76", "Memory-bound"),
        (instance("guest"), V2, "Memory-bound")]
    # Two A76 cores at 2.5 GHz stall for 80% of their cycles.
    assert (rows[1]["Cycles lost"], rows[1]["Share lost"], rows[1]["IPC"]) == ("4.00 GHz", "80.0%", "0.40")
    for place, row in enumerate(rows):
        since = datetime.datetime.fromisoformat(row["Since"] + "+00:00").timestamp()
        assert viewer.range["from"] / 1000 + WINDOW - 1 <= since <= viewer.range["to"] / 1000
        viewer.open("fleet")
        links = [link for link in viewer.page.find_all(".panel a") if link.text == "Memory-bound"]
        victims = by_title(viewer.click(links[place]))["Cycles lost to stalls"].records()
        assert [(one["instance"], one["cgroup"]) for one in victims] == \
            [(row["instance"], CACHE), (row["instance"], PROXY)]


def test_three_clicks_lead_from_the_fleet_to_the_pod_and_its_antagonist(viewer):
    def click(title, text):
        link, = (link for link in viewer.page.find_all(f'[data-title="{title}"] a') if link.text == text)
        return by_title(viewer.click(link))

    slowed, = by_title(viewer.open("fleet"))["Slowed workloads"].records()
    assert (slowed["cgroup"], slowed["instance"]) == (VICTIM, instance("node"))
    assert float(slowed["Slowdown"].rstrip("%")) == pytest.approx(100, abs=3)
    host = click("Slowed workloads", instance("node"))
    assert {row["cgroup"]: row["Slowdown"] for row in host["Workloads"].records()} == \
        {VICTIM: slowed["Slowdown"], HOG: "-", ANTAGONIST: "-"}
    workloads = click("Workloads", VICTIM)
    assert workloads["Last-level misses"].records()[0]["cgroup"] == HOG
    panels = click("Slowed workloads", VICTIM)
    viewer.page.screenshot("suspects")
    assert [row["cgroup"] for row in panels["Suspects"].records()] == [ANTAGONIST]
    assert panels[f"Cycles per instruction of {VICTIM}"].legend == [f"On {V2}", f"Usual on {V2}",
                                                                    f"Slowed from, on {V2}"]
    assert set(panels["CPU use"].legend) == set(panels["Last-level misses"].legend) == {VICTIM, ANTAGONIST}
    assert not any(panel.clipped for panel in panels.values())


@pytest.mark.parametrize("chosen, names",
                         [({"namespace": "ml"}, [ANTAGONIST]), ({"workload": "web"}, [VICTIM])])
def test_the_pickers_choose_pods(viewer, chosen, names):
    rows = by_title(viewer.open("workloads", **chosen))["Last-level misses"].records()
    assert [row["cgroup"] for row in rows] == names


def test_a_reload_is_marked_on_its_own_host(viewer):
    for dashboard, chosen, is_marked in (("fleet", {}, True), ("host", on_host("metal"), True),
                                         ("host", on_host("guest"), False)):
        viewer.open(dashboard, **chosen)
        assert ("Reloads" in viewer.marks()) == is_marked and "Pauses" not in viewer.marks()


def test_a_users_own_rate_is_drawn_by_host_and_by_workload(viewer):
    panels = by_title(viewer.open("metric", metric="fill_bytes", job="web"))
    viewer.page.screenshot("own-metric")
    assert panels["What it is"].records() == [
        {"metric": "fill_bytes", "kind": "rate", "unit": "bytes/s", "help": "<b>Lines</b> from DRAM.",
         "Hosts": "2"}]
    # 64 bytes for each of 15 misses in 1,000 instructions, on 7 CPUs at IPC 0.4 and 2.5 GHz.
    first = panels["Workloads now"].records()[0]
    assert (first["cgroup"], first["Value"].split()[1]) == (CACHE, "Bil")
    assert float(first["Value"].split()[0]) == pytest.approx(64 * 0.015 * 7 * 0.4 * 2.5, rel=0.05)
    assert set(panels["Hosts over time"].legend) == {instance("large"), instance("metal")}
