"""What a scrape says of each metric: its meaning where it is served, and the reason where it is not."""
import json

import pytest

from support import process, sim

TOPDOWN = "topdown_retiring_ratio"
FAST = {"speed": 50}


def config(tmp_path, extends="auto", **metrics):
    path = tmp_path / "config.json"
    path.write_text(json.dumps({"version": 1, "metrics": metrics}
                               | ({"extends": extends} if extends else {})))
    return f"--pmu-config={path}"


def reasons(metrics):
    return {one.labels["what"]: one.labels["reason"] for one in metrics.select("pmu_unavailable")}


def read_time(metrics):
    return metrics.value("pmu_exporter_read_time_seconds", events="hardware")


def settled(daemon):
    daemon.scrape_until(lambda _: daemon.get("/-/ready").status == 200)
    return daemon.scrape()


@pytest.mark.parametrize("scenario, flags, expected", [
    ({"preset": "v2"}, [], {}),
    ({"preset": "no-pmu"}, ["--cgroups=/*"], {"hardware": "no_pmu", "cgroups": "no_pmu"}),
    ({"preset": "v2"}, ["--cgroups=/*", "--spe", "--uncore"],
     dict.fromkeys(["cgroups", "spe", "uncore"], "unsupported")),
    ({"preset": "n1"}, ["--metrics=ipc," + TOPDOWN], {TOPDOWN: "no_event"}),
    ({"preset": "guest", "cores": [{"filtered": "l1d_cache_refill"}]}, ["--metrics=l1d_mpki"],
     {"l1d_mpki": "not_counting"}),
    ({"preset": "v2"}, ["--metrics=ipc", "--spare-counters=6"], {"ipc": "few_counters"}),
    ({"preset": "v2", "pinned": 6}, ["--metrics=l2_mpki"],
     dict.fromkeys(["ipc", "l2_mpki"], "counters_taken")),
    ({"preset": "v2", "pinned": 6, "cycle_counter": True}, ["--metrics=ipc"],
     dict.fromkeys(["hardware", "ipc"], "counters_taken")),
])
def test_each_missing_thing_has_its_reason(scenario, flags, expected):
    with sim.Daemon(scenario | FAST, *flags) as daemon:
        metrics = settled(daemon)
    assert reasons(metrics) == expected
    assert not any(metrics.has("pmu_metric_info", metric=name) for name in expected)


def test_metrics_that_a_pinned_user_takes_later_get_a_reason_and_come_back():
    with sim.Daemon({"preset": "v2", **FAST}) as daemon:
        served = set(settled(daemon).by("pmu_metric_info", "metric"))
        daemon.act(pinned=6)
        daemon.scrape_until(lambda metrics: reasons(metrics) == dict.fromkeys(served, "counters_taken"))
        daemon.act(pinned=0)
        daemon.scrape_until(lambda metrics: metrics.has("pmu_ipc") and not reasons(metrics))


def test_the_page_blames_the_core_or_the_config_whichever_it_is(tmp_path):
    metrics = {"cpi": {"formula": "cpu_cycles / inst_retired"},
               "aside": {"formula": "2 * cpu_cycles / inst_retired", "sets": ["mine"]}}
    with sim.Daemon({"preset": "big-little", **FAST}, config(tmp_path, **metrics)) as daemon:
        assert reasons(settled(daemon))[TOPDOWN] == "no_event"
        page = daemon.get("/").text
    assert f"{TOPDOWN}<td class=help>this kind of core has no events" in page
    assert "aside<td class=help>it is not chosen" in page and "mine" in page
    with sim.Daemon({"preset": "v2", **FAST}, config(tmp_path, None, **metrics)) as daemon:
        assert reasons(settled(daemon))[TOPDOWN] == "config"
        assert f"{TOPDOWN}<td class=help>the config leaves it out" in daemon.get("/").text


def test_a_rate_has_its_unit_and_no_denominator_to_average_it_by(tmp_path):
    traffic = {"formula": "64 * ll_cache_miss_rd / duration_time", "unit": "B/s",
               "help": 'Reads, in "bytes".'}
    with sim.Daemon({"preset": "v2", **FAST}, config(tmp_path, traffic=traffic)) as daemon:
        before = settled(daemon)
        metrics = daemon.scrape_until(lambda now: read_time(now) > read_time(before) + 30)
    assert metrics.has("pmu_metric_info", metric="traffic", kind="rate", unit="B/s", help=traffic["help"])
    assert metrics.has("pmu_metric_info", metric="l2_mpki", kind="ratio", unit="MPKI")

    def growth(name, **labels):
        return metrics.value(name, **labels) - before.value(name, **labels)

    assert growth("pmu_metric_numerator_total", metric="traffic") == \
        pytest.approx(64 * growth("pmu_events_total", event="ll_cache_miss_rd"), rel=0.05)
    assert not metrics.has("pmu_metric_denominator_total", metric="traffic")


def test_formulas_name_the_kernels_events_alone_or_beside_the_cores(tmp_path):
    flag = config(tmp_path, switches={"formula": "context_switches / duration_time"},
                  run_length={"formula": "inst_retired / context_switches"})
    with sim.Daemon({"preset": "v2", **FAST}, flag) as daemon:
        metrics = daemon.scrape_until(lambda now: len(now.by("pmu_metric_value", "metric")) == 2)
        truth, copy = daemon.act()["truth"], daemon.get("/config").text
    assert metrics.by("pmu_metric_value", "metric") == pytest.approx(
        {"switches": 4 * 500,
         "run_length": truth["inst_retired"] / truth["context_switches"]}, rel=0.05)
    assert list(metrics.by("pmu_events_total", "pmu", event="context_switches")) == ["software"]

    (tmp_path / "copy.json").write_text(copy)
    process.pmuctl("config", "verify", "--cpu=neoverse-v2", tmp_path / "copy.json")
    with sim.Daemon({"preset": "v2", **FAST}, f"--pmu-config={tmp_path}/copy.json",
                    "--metrics=run_length") as daemon:
        assert settled(daemon).has("pmu_events_total", pmu="software", event="context_switches")


def test_openmetrics_has_no_family_of_the_type_info():
    """The OpenTelemetry Collector's receiver would pass pmu_info on as pmu."""
    with sim.Daemon({"preset": "v2",
                     "files": {"proc/cpuinfo": "processor\t: 0\nmodel name\t: Made Up\n"}}) as daemon:
        text = daemon.get("/metrics", headers={"Accept": "application/openmetrics-text"}).text
    assert "# TYPE pmu_info gauge" in text and " info\n" not in text and 'model="Made Up"' in text
