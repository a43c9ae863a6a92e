"""System PMUs through the whole programs. tests/unit/test_uncore.c has every family, hotplug and reloads."""
import json
import re
import signal

import pytest

from support import paths, process, sim
from support.process import pmuctl

READ, WRITTEN = "pmu_memory_read_bytes_total", "pmu_memory_written_bytes_total"
YITIAN = {"preset": "n2", "speed": 20, "uncore": {"families": ["cmn-700", "yitian"], "sockets": 2}}


def plan(*arguments):
    return json.loads(pmuctl("plan", "--json", *arguments).stdout)


def test_a_host_with_a_mesh_and_controllers():
    with sim.Daemon(YITIAN, "--uncore") as daemon:
        def is_whole(metrics):
            return len(metrics.select(READ) + metrics.select(WRITTEN)) == 2 * 16
        first = daemon.scrape_until(is_whole)
        daemon.signal(signal.SIGHUP)
        last = daemon.scrape_until(lambda metrics: is_whole(metrics) and metrics.growth(first, WRITTEN) > 2e11
                                   and metrics.value("pmu_exporter_reloads_total", result="success") == 1)

        def bandwidth():
            found = re.search(r"([\d.]+) GB/s read and ([\d.]+) GB/s written", daemon.get("/").text)
            return found and [float(figure) for figure in found.groups()] == pytest.approx([20, 10], rel=0.01)
        process.wait_until(bandwidth, "the host's bandwidth on the status page")

    assert not last.fallen(first)
    assert not last.has("pmu_memory_transferred_bytes_total")
    assert last.value("pmu_system_cache_hit_ratio", pmu="arm_cmn_1") == pytest.approx(0.75, rel=0.01)
    assert sum(sample.labels.get("pmu") == "ali_drw_21000" for sample in last.samples) == \
        plan("--pmu=yitian")["series"]


def test_a_host_without_system_pmus_says_why():
    with sim.Daemon({"preset": "guest"}, "--uncore") as daemon:
        assert "bare-metal" in daemon.get("/").text
        assert daemon.scrape().value("pmu_hardware_available") == 1
        assert daemon.log.count("--uncore counts nothing: this virtual machine has no system PMU") == 1
    assert "bare-metal" in sim.pmuctl({"preset": "guest"}, "list", "pmus").stdout


def test_list_shows_the_hosts_pmus():
    pmus = json.loads(sim.pmuctl(YITIAN, "list", "pmus", "--json").stdout)["pmus"]
    assert len(pmus) == 18
    assert pmus[-1] == {"name": "arm_cmn_1", "table": "cmn", "bandwidth": True}
    assert "hif_rmw" in sim.pmuctl(YITIAN, "list", "events", "--pmu=ali_drw_21000").stdout


def test_plan_follows_the_hosts_events():
    host = {"uncore": {"families": ["cmn-700-hns"]}}
    groups = json.loads(sim.pmuctl(host, "plan", "--pmu=arm_cmn_0", "--json").stdout)["groups"]
    assert [sorted(group) for group in groups] == [
        ["hns_cache_miss_all", "hns_mc_reqs_local_sn", "hns_mc_retries_local", "hns_slc_sf_cache_access_all"]]


def test_every_table_plans_on_any_machine():
    for path in (paths.ROOT / "config/tables/uncore").glob("*.json"):
        planned = plan(f"--pmu={path.stem}")
        assert {*planned["together"], *planned["split"]} == set(json.loads(path.read_text())["metrics"])
    assert sorted(plan("--pmu=ali_drw_21000")["groups"]) == [["hif_rd"], ["hif_rmw"], ["hif_wr"]]
    assert len(plan("--pmu=cmn", "--counters=2")["groups"]) == 2
    unknown = pmuctl("plan", "--pmu=arm_cnm", status=1)
    assert "pmuctl list pmus" in unknown.stderr
