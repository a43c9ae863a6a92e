"""Small inputs that were once misread, each with its right value."""
import json

import pytest

from support import paths, process, sim

FAULTS = paths.corpus() / "faults"


@pytest.mark.parametrize("file, core, values", [
    ("two-pmus.csv", "cortex-a76", {"ipc": 2.75}), ("inner-modifier.csv", "m1", {"ipc": 2.5}),
    ("decimal-comma.json", "neoverse-v2", {"ipc": 1.5}), ("hash-thread.csv", "neoverse-v2", {"ipc": 2}),
    ("ampereonex.json", "0xc00fac40", {"ipc": 1.5})])
def test_counts(file, core, values):
    assert json.loads(process.pmuctl("eval", "--json", "--cpu", core,
                                     FAULTS / file).stdout) == pytest.approx(values)


def scenario(file):
    return {**json.loads((FAULTS / file).read_text()), "speed": 100}


def test_guests_on_some_cpus():
    with sim.Daemon(scenario("guests-on-some-cpus.json")) as daemon:
        daemon.wait_for_log("3 of 7 counters are free on CPUs 5-7")
        first = daemon.scrape_until(lambda metrics: metrics.has("pmu_ipc"))
        clock = ("pmu_exporter_read_time_seconds",)
        last = daemon.scrape_until(lambda metrics: metrics.growth(first, *clock, events="hardware") > 60)
    assert last.growth(first, "pmu_events_total", event="cpu_cycles") == \
        pytest.approx(8 * 2.5e9 * last.growth(first, *clock, events="hardware"), rel=0.01)


def test_counters_that_stall_later():
    with sim.Daemon({**scenario("counters-stall-later.json"), "speed": 20}) as daemon:
        daemon.scrape_until(
            lambda metrics: not metrics.has("pmu_ipc") and not metrics.value("pmu_hardware_available"))
        assert "next to nothing" in daemon.get("/").text


def test_a_last_level_that_repeats_l2():
    with sim.Daemon(scenario("llc-repeats-l2.json")) as daemon:
        assert not daemon.scrape_until(lambda metrics: metrics.has("pmu_l2_mpki")).has("pmu_llc_read_mpki")
