"""Small guests, as each command shows them. tests/unit/test_guests.c has the daemon's numbers."""
import json
import re

import pytest

from support import process, sim, tables

BURSTY = {"rhythm": "bursty", "busy_seconds": 0.3, "rest_seconds": 0.7, "phase_seconds": 2, "seed": 1}
NOISY_GUEST = {"preset": "guest", "cpus": 2, "speed": 20, "workload": BURSTY}


def stat(scenario, seconds, *flags):
    return sim.pmuctl(scenario, "stat", *flags, "--", "sleep", seconds)


def test_stat_gives_ipc_for_a_short_command_on_two_counters():
    core, = json.loads(stat({"preset": "guest"}, 0.3, "--json").stdout)["cores"]
    assert core["metrics"]["ipc"] == pytest.approx(1.6, rel=0.01)


def test_stat_gives_each_estimate_a_margin():
    scenario = {"preset": "v2", "speed": 20, "workload": {"phase_seconds": 1, "seed": 1}}
    core, = json.loads(stat(scenario, 0.5, "--json").stdout)["cores"]
    assert set(core["margins"]) == set(core["estimated"]) & set(core["metrics"])
    assert core["margins"]["l2_mpki"] > 0 and "ipc" not in core["margins"]
    assert re.search(r"l2_mpki +[\d.]+ \+/- [\d.]+", stat(scenario, 0.5).stderr)


def test_stat_withholds_an_event_that_may_never_count():
    core, = json.loads(stat({"preset": "c4a", "speed": 50}, 0.2, "--json").stdout)["cores"]
    assert "counted nothing" in core["absent"]["llc_read_mpki"]
    assert core["metrics"]["topdown_backend_bound_ratio"] == pytest.approx(0.45, rel=0.01)


def test_top_and_the_status_page_show_the_margins():
    with sim.Daemon(NOISY_GUEST) as daemon:
        daemon.scrape_until(lambda metrics: any(
            sample.value > 0.01 for sample in metrics.select("pmu_metric_margin", metric="l2_mpki")))
        core, = json.loads(process.pmuctl("top", "--once", "--json", daemon.url).stdout)["cores"]
        assert core["margins"]["l2_mpki"] > 0
        screen = process.pmuctl("top", "--once", daemon.url, env={"LC_ALL": "C.UTF-8"}).stdout
        assert re.search(r"L2 +[\d.]+[ !]±[\d.]+", screen), screen
        assert "&plusmn;" in daemon.get("/").text


def test_fewer_metrics_are_expected_to_be_more_exact():
    def error(*flags):
        plan = json.loads(process.pmuctl("plan", "--json", "--cpu=v2", "--counters=2", *flags).stdout)
        return plan["expected_errors"][0]["miss_rate_error"]
    assert error("--metrics=l2_mpki") < error() / 4


@pytest.mark.parametrize("scenario, cause", [
    ({"preset": "graviton-small"}, "the hypervisor offers fewer"),
    ({"preset": "v2", "pinned": 5}, "2 of 7 counters are usable; a pinned user holds 5")])
def test_the_status_page_gives_the_cause_that_doctor_gives(scenario, cause):
    report = " ".join(sim.pmuctl(scenario, "doctor", status=None).stdout.split())
    assert cause in report and "sudo pmuctl exclusive -- perf" in report
    with sim.Daemon(scenario) as daemon:
        page = daemon.get("/").text
    assert cause in page and "http-equiv=refresh" in page
    assert re.search(r"\d\d:\d\d:\d\d UTC.*over the last \d+ s", page, re.S)


def test_doctor_invents_no_pinned_user_where_the_cycle_counter_is_not_used():
    report = sim.pmuctl({"preset": "v2", "cores": [{"avoids_cycle_counter": True}]}, "doctor").stdout
    assert "6 of 6 counters are usable" in report


def test_a_container_with_perfmon_is_told_the_level_that_is_enough():
    done = sim.run_daemon({"paranoid": 3, "privilege": "perfmon"}, "--web.listen-address=127.0.0.1:0",
                          status=1)
    assert "set the sysctl to 2" in done.stderr


def test_the_erratum_of_each_core_is_heeded():
    counts = {"cpu_cycles": 1000, "inst_retired": 1500, "stall_frontend": 300}
    assert tables.evaluate("--cpu=0xc00fac40", counts=counts)[0] == {"ipc": 1.5}
    counts = {"cpu_cycles": 1000, "op_retired": 1, "op_spec": 1, "stall_slot": 5000}
    assert tables.evaluate("--cpu=yitian710",
                           counts=counts)[0]["topdown_retiring_ratio"] == pytest.approx(0.2)


@pytest.mark.parametrize("core, slots, snooping", [("cortex-a725", 5, None), ("cortex-x925", 10, None),
                                                   ("c1-pro", 5, "backend"), ("c1-ultra", 10, "frontend")])
def test_top_down_of_the_cores_for_phones_and_desktops(core, slots, snooping):
    """Of 1,000 cycles' slots, 20% wait in the frontend, 45% in the backend and 5% after a flush."""
    counts = {"cpu_cycles": 1000, "op_retired": 5, "op_spec": 6, "stall_frontend_flush": 50,
              "stall_slot_frontend": 250 * slots, "stall_slot_backend": 450 * slots}
    if snooping:
        counts |= {"cpu_cycles": 1300, "imp_wfx_clock_cycles": 300}
        counts[f"stall_slot_{snooping}"] += 300 * slots
        counts["stall_frontend_flush"] += 300 * (snooping == "frontend")
    counts["stall_slot"] = counts["stall_slot_frontend"] + counts["stall_slot_backend"]
    values, _ = tables.evaluate(f"--cpu={core}", counts=counts)
    parts = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
    assert [values[f"topdown_{part}_ratio"] for part in parts] == pytest.approx([0.25, 0.1, 0.2, 0.45])
