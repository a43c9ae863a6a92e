"""Every query of the dashboards and the cookbook, on a real Prometheus that has scraped a simulated fleet.

The truth is worked out here from the work that each host was given.
"""
import re

import pytest

from support import fleet as simulated
from support import grafana, paths
from support.fleet import CGROUPS, DAY, REQUESTS, SLOW_HOST, WINDOW, instance

V2, N1 = "neoverse-v2", "neoverse-n1"
CORES = [V2, N1, "cortex-a55", "cortex-a76"]
VICTIM, CAUSE = CGROUPS

# The member of a profile behind each metric.
PER_CYCLE = {"ipc": "ipc", "kernel_cycles_ratio": "kernel_share", "frontend_stall_ratio": "frontend_stall",
             "backend_stall_ratio": "backend_stall", "backend_memory_stall_ratio": "memory_stall",
             "topdown_retiring_ratio": "retiring", "topdown_bad_speculation_ratio": "bad_speculation",
             "topdown_frontend_bound_ratio": "frontend_bound"}
TOPDOWN = [f"topdown_{part}_ratio"
           for part in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")]
STALLS = ["frontend_stall_ratio", "backend_stall_ratio"]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with simulated.scraped(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def view(fleet):
    return lambda name, ago=0, **chosen: grafana.View(fleet.prometheus, f"pmu-{name}", fleet.moment - ago,
                                                      WINDOW, **chosen)


def near(expected):
    return pytest.approx(expected, rel=0.01)


class Truth:
    """Of the CPUs of one core type, on the hosts of a job or on those named."""

    def __init__(self, hosts, core, job=None, names=None):
        self.cpus = [run.work for name, host in hosts.items() for run in host.cores for _ in range(run.cpus)
                     if run.core == core and job in (None, host.job) and name in (names or hosts)]
        self.cycles = 1e9 * sum(work["ghz"] for work in self.cpus)
        self.hertz = self.cycles / len(self.cpus)

    def __getitem__(self, metric):
        if metric == TOPDOWN[-1]:
            return 1 - sum(self[part] for part in TOPDOWN[:-1])
        weights = [work["ghz"] * (1 if metric in PER_CYCLE else work["ipc"]) for work in self.cpus]
        values = [work[PER_CYCLE.get(metric, metric)] for work in self.cpus]
        return sum(weight * value for weight, value in zip(weights, values)) / sum(weights)

    def of(self, metrics):
        return {metric: self[metric] for metric in metrics}


def on_host(view, fleet, name, **chosen):
    return view("host", job=fleet.hosts[name].job, instance=instance(name), **chosen)


def empty_panels(view):
    """The panels with a query that gave nothing, bar those that test_drawn_dashboards.py fills."""
    empty = set()
    for panel in grafana.panels(view.dashboard):
        (view.table if panel["type"] == "table" else view.series)(panel["title"])
        results = [view.run(target) for target in panel["targets"]]
        assert all(abs(value) < float("inf") for result in results for _, value in result), panel["title"]
        if not all(results):
            empty.add(panel["title"])
    return empty - {"Hosts to mend", "Not served", "Slowed workloads", "Workloads"}


@pytest.mark.parametrize("name", ["fleet", "compare", "workloads", "metric", "memory-latency", "health"])
def test_every_query_gives_data_with_the_defaults(view, name):
    shown = view(name)
    assert shown.options
    assert all(shown.options[name] for name in shown.options.keys() - {"namespace", "workload"})
    needs_detail = {"Workloads over time", "Workloads now"} if name == "metric" else set()
    assert empty_panels(shown) == needs_detail


@pytest.mark.parametrize("name", ["v2-a", "n1-a", "board", "guest"])
def test_every_query_of_host_gives_data_for_each_core(view, fleet, name):
    host = fleet.hosts[name]
    assert on_host(view, fleet, name).options["core"] == [run.core for run in host.cores]
    without = set() if "--uncore" in host.flags else {"Memory bandwidth", "Hit ratios outside the cores"}
    for run in host.cores:
        shown, truth = on_host(view, fleet, name, core=[run.core]), Truth(fleet.hosts, run.core, names=[name])
        assert empty_panels(shown) == without
        assert shown.series("Top-down") == near(truth.of(TOPDOWN if run.core == V2 else STALLS))
        assert shown.series("Effective GHz") == near({"Mean CPU": truth.hertz})
        for title in ("IPC", "Stalls", "Caches", "TLBs", "Branches"):
            lines = shown.series(title)  # with the edges of their bands, as "ipc, at most"
            assert lines == near({name: truth[name.split(",")[0]] for name in lines})
        assert list(shown.series("IPC by CPU").values()) == near([truth["ipc"]] * run.cpus)
        assert list(shown.series("Load by CPU").values()) == near([truth.hertz] * run.cpus)


def test_a_host_without_a_pmu_says_so_and_shows_the_kernels_events(view, fleet):
    shown = on_host(view, fleet, "no-pmu")
    titles = {panel["title"] for panel in grafana.panels(shown.dashboard)}
    assert titles - empty_panels(shown) == {"Hardware events", "Platform", "Switches and faults",
                                            "Not served", "Workloads"}
    assert not shown.table("Workloads")
    assert [(row["what"], row["reason"]) for row in shown.table("Not served")] == [("hardware", "no_pmu")]
    assert words(shown, "Hardware events") == "Not available"
    assert words(on_host(view, fleet, "guest"), "Hardware events") == "Counted"


def words(view, title):
    value, = view.series(title).values()
    return view.panel(title)["fieldConfig"]["defaults"]["mappings"][0]["options"][f"{value:g}"]["text"]


def test_fleet_values_are_true_now_and_a_week_ago(view, fleet):
    shown = view("fleet")
    assert shown.series("Hosts") == {"Hosts": len(fleet.hosts)}
    ipc, hertz = shown.series("IPC by core type"), shown.series("Effective GHz by core type")
    for core in CORES:
        now, before = Truth(fleet.hosts, core), Truth(fleet.hosts_before, core)
        assert (ipc[core], ipc[f"{core}, a week ago"]) == near((now["ipc"], before["ipc"]))
        assert (hertz[core], hertz[f"{core}, a week ago"]) == near((now.hertz, before.hertz))
        assert view("fleet", core=[core]).series("Top-down: $core") == \
            near(now.of(TOPDOWN if core == V2 else STALLS))
    assert view("fleet", job=["small", "edge"]).series("IPC by core type")[V2] == near(1.3)

    worst, *others = shown.table("Now against a week ago")
    now, before = Truth(fleet.hosts, V2, "web"), Truth(fleet.hosts_before, V2, "web")
    assert (worst["job"], worst["core"]) == ("web", V2)
    assert 1 + worst["IPC change"] == near(now["ipc"] / before["ipc"])
    assert 1 + worst["Last-level MPKI change"] == near(now["llc_read_mpki"] / before["llc_read_mpki"])
    assert [1 + row["IPC change"] for row in others] == near([1] * 5)


def test_the_memory_bound_host_heads_the_outliers(view):
    first, *others = view("fleet").table("Hosts that differ most from their peers")
    median = (1.5 + 1.6) / 2  # of 0.4, 1.5, 1.6 and 1.8: the idle host is no peer
    assert first == near({"instance": instance(SLOW_HOST), "job": "web", "core": V2, "IPC": 0.4,
                          "IPC against peers": 0.4 / median - 1, "Backend stalls": 0.8,
                          "Frontend stalls": 0.15, "Last-level MPKI": 15, "Branch MPKI": 3})
    assert {row["instance"] for row in others} == set(map(instance, ["v2-a", "v2-b", "v2-c", "n1-a", "n1-b"]))


def test_fleet_says_when_the_rules_are_not_loaded(view):
    assert words(view("fleet"), "Recording rules") == "Loaded"
    assert words(view("fleet", ago=DAY), "Recording rules").startswith("Not loaded")
    assert "no pmu-exporter" in words(view("fleet", ago=2 * DAY), "Recording rules")


def test_the_other_dashboards_need_rules_only_for_bandwidth(view):
    assert empty_panels(view("health", ago=DAY)) == set()
    assert empty_panels(view("host", ago=DAY, job="web", instance=instance("v2-a"))) == set()
    for name in ("compare", "workloads"):
        assert all(title.startswith("Memory bandwidth") for title in empty_panels(view(name, ago=DAY)))


def test_compare_two_sets_of_hosts(view, fleet):
    shown = view("compare", core_a=[N1], job_b=["web"], core_b=[V2],
                 requests='http_requests_total{job="others"}')
    a, b = Truth(fleet.hosts, N1), Truth(fleet.hosts, V2, "web")
    assert shown.options["instance_a"] == [instance("n1-a"), instance("n1-b")]
    assert shown.series("IPC over time") == near({"A": a["ipc"], "B": b["ipc"]})
    assert 1 + shown.series("IPC")["Change"] == near(b["ipc"] / a["ipc"])
    assert shown.series("Effective GHz over time") == near({"A": a.hertz, "B": b.hertz})
    assert shown.series("Effective GHz")["B"] == pytest.approx(b.hertz, rel=0.1)  # not only the calm window
    assert (shown.series("Top-down of A"), shown.series("Top-down of B")) == \
        (near(a.of(STALLS)), near(b.of(TOPDOWN)))
    assert shown.table("Misses per 1,000 instructions")[0]["metric"] == "llc_read_mpki"

    # Hosts without the counter, and counters without a host, take no part.
    for side, core, names in (("A", N1, ["n1-a"]), ("B", V2, ["v2-a", SLOW_HOST])):
        truth, requests = Truth(fleet.hosts, core, names=names), sum(REQUESTS[name] for name in names)
        assert shown.series("Cycles per request")[side] == near(truth.cycles / requests)
        assert shown.series("Instructions per request")[side] == near(truth.cycles * truth["ipc"] / requests)


def test_compare_two_times(view):
    host = [instance(SLOW_HOST)]
    shown = view("compare", instance_a=host, instance_b=host, earlier="1d")
    assert shown.series("IPC") == near({"A": 1.6, "B": 0.4, "Change": -0.75})
    assert shown.series("Instructions per request") == near({"A": 1.6e7, "B": 0.4e7, "Change": -0.75})


def test_memory_traffic_is_true_from_controllers_and_from_a_mesh(view, fleet):
    truth = {instance(name): uncore["read_bytes_per_second"] + uncore["written_bytes_per_second"]
             for name, host in fleet.hosts.items() if (uncore := host.scenario.get("uncore"))}
    assert [(row["instance"], row["Bandwidth"]) for row in
            view("fleet").table("Hosts with the most memory traffic")] == \
        [(name, near(truth[name])) for name in sorted(truth, key=truth.get, reverse=True)]
    assert view("fleet").series("Memory bandwidth by job") == \
        near(dict.fromkeys(["web", "web, a week ago"], sum(truth.values())))
    assert on_host(view, fleet, "v2-a").series("Memory bandwidth") == near({"Read": 20e9, "Written": 10e9})
    assert on_host(view, fleet, "n1-a").series("Memory bandwidth") == near({"Read and written": 4e9})
    assert on_host(view, fleet, "n1-a").series("Hit ratios outside the cores") == \
        near({"system_cache_hit_ratio": 0.75})
    assert view("compare", core_a=[N1]).series("Memory bandwidth of the mean host over time") == \
        near({"A": 3.5e9, "B": sum(truth.values()) / len(truth)})


def test_workloads_rank_the_victim_and_the_cause(view):
    shown, cycles = view("workloads"), 2.5e9
    where = {"job": "cluster", "instance": instance("pods")}
    assert shown.table("Cycles lost to stalls")[0] == near(
        {**where, "cgroup_name": VICTIM, "Cycles lost": 0.75 * cycles, "Backend stalls": 0.75, "IPC": 0.5,
         "Last-level MPKI": 2})
    assert shown.table("Last-level misses")[0] == near(
        {**where, "cgroup_name": CAUSE, "Misses": cycles * 1.2 * 15 / 1000, "Last-level MPKI": 15, "IPC": 1.2,
         "Cycles": cycles})
    filtered = view("workloads", cgroup=r"victim\.")
    assert [row["cgroup_name"] for row in filtered.table("Last-level misses")] == [VICTIM]


def test_memory_latency_shows_the_sampled_operations(view):
    shown = view("memory-latency")
    assert shown.options["instance"] == [instance("n1-a")]
    buckets = shown.series("Total latency: $operation")
    assert [buckets[edge] / buckets["+Inf"] for edge in ("4.0", "8.0", "256.0", "384.0")] == \
        near([0, 0.75, 0.75, 1])
    assert shown.series("Percentiles: $operation")["Mean"] == near((300 + 3 * 6) / 4)
    assert shown.series("Loads by source") == near({"l1d": 0.75, "dram": 0.25})
    assert shown.series("Waiting by source") == near({"l1d": 18 / 318, "dram": 300 / 318})
    assert shown.series("Mean latency by source") == near({"l1d": 6, "dram": 300})
    assert view("memory-latency", operation="branch").series("Events: $operation")["Mispredict"] == near(1)


def test_health_names_the_hosts_with_a_fault(view):
    shown = view("health")
    counts = {"Down": 0, "Without a PMU": 1, "PMU taken": 0, "Paused": 0, "Failed reloads": 1}
    assert {title: shown.series(title)[title] for title in counts} == counts
    for title, name in (("Hosts without a PMU", "no-pmu"), ("Hosts with split metrics", "guest"),
                        ("Config drift", "v2-c"), ("Hosts whose reload failed", "v2-c")):
        assert [row["instance"] for row in shown.table(title)] == [instance(name)], title
    assert shown.series("Coverage") == near({"Worst host": 1, "Median host": 1})
    # The neighbours claim 8 cores and a terabyte.
    assert shown.series("CPU")["Worst host"] < 2 and shown.series("Memory")["Worst host"] < 1e9


def test_only_the_faulty_hosts_raise_alerts(fleet):
    assert {(labels["alertname"], labels["instance"])
            for labels, _ in fleet.prometheus.query("ALERTS", time=fleet.moment)} == \
        {("PmuIpcBelowPeers", instance(SLOW_HOST)), ("PmuReloadFailed", instance("v2-c"))}


def recipes(page):
    """A page's PromQL: {its first line: query}. Blank lines divide the queries of a block."""
    blocks = re.findall(r"```promql\n(.*?)\n```", (paths.ROOT / "docs" / page).read_text(), re.S)
    return {query.splitlines()[0]: simulated.shorten(query)
            for block in blocks for query in block.split("\n\n")}


@pytest.mark.parametrize("page", ["promql.md", "metrics.md", "spe.md"])
def test_every_query_in_the_docs_gives_data(fleet, page):
    assert recipes(page)
    for query in recipes(page).values():
        result = fleet.prometheus.query(query, time=fleet.moment)
        assert result and all(abs(value) < float("inf") for _, value in result), query


def test_the_cookbook_is_right(fleet):
    def answer(comment, **labels):
        result = fleet.prometheus.query(recipes("promql.md")[f"# {comment}"], time=fleet.moment)
        value, = (value for found, value in result if labels.items() <= found.items())
        return value

    now, before = Truth(fleet.hosts, V2), Truth(fleet.hosts_before, V2)
    assert answer("IPC by core type", core=V2) == near(now["ipc"])
    assert answer("IPC against a week ago", core=V2) == near(now["ipc"] / before["ipc"])
    assert answer("IPC by platform", platform="c8g.large") == near(1.3)
    assert answer("Effective GHz", instance=instance("v2-b")) == near(3)
    assert answer("GHz while busy", host="v2-idle") == near(2.5)
    assert answer("Instructions per request", host="n1-a") == near(4 * 2.5e9 * 1.1 / REQUESTS["n1-a"])
    assert answer("Bytes a second to and from DRAM", instance=instance("v2-a")) == near(30e9)


def test_a_join_on_a_pods_uid_gives_its_ipc(fleet):
    instructions, cycles = (f"""sum by (uid) (rate(pmu_cgroup_events_total{{event="{event}"}}[5m])
        * on (job, instance, cgroup) group_left (uid) pmu_cgroup_info{{uid!=""}})"""
                            for event in ("inst_retired", "cpu_cycles"))
    query = f"{instructions} / {cycles} * on (uid) group_left (namespace, pod) kube_pod_info"
    (labels, ipc), = fleet.prometheus.query(query, time=fleet.moment)
    assert (labels["pod"], ipc) == ("cart-0", near(1.2))


def test_a_users_rate_adds_up_over_hosts(view, fleet):
    truth = sum(64 * work["ghz"] * 1e6 * work["ipc"] * work["llc_read_mpki"]
                for work in Truth(fleet.hosts, V2, names=simulated.WITH_OWN_RATE).cpus)
    cookbook = recipes("promql.md")["# A rate of your own, over all hosts"]
    for query in (cookbook, 'sum(job_core:pmu_metric_numerator:rate5m{metric="fill_bytes"})'):
        assert [value for _, value in fleet.prometheus.query(query, time=fleet.moment)] == near([truth])
    assert view("metric", metric="fill_bytes").series("All hosts") == near({"All hosts": truth})
    assert not fleet.prometheus.query('{__name__=~".*denominator.*", metric="fill_bytes"}', time=fleet.moment)


def test_no_shipped_query_adds_up_different_events():
    texts = [page.read_text() for page in (paths.ROOT / "dashboards/prometheus").iterdir()]
    texts += [query for page in (paths.ROOT / "docs").glob("*.md") for query in recipes(page.name).values()]
    texts += [target["expr"] for dashboard in grafana.DASHBOARDS.values()
              for panel in grafana.panels(dashboard)
              for target in panel["targets"]]
    selectors = [one for text in texts for one in re.findall(r"pmu_(?:\w+_)?events_total(\{.*?\})?", text)]
    assert len(selectors) > 20
    # Of the three kinds of miss, a cgroup has one. The software events are shown one by one.
    assert {one for one in selectors if not re.search(r'event=~?"|pmu="software"', one)} == set()
