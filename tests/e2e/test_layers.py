"""What the daemon serves when a user's files lie over the built-in table."""
import json

import pytest

from support import paths, process, sim
from support.process import pmuctl

V2 = {"preset": "v2", "speed": 50}


def write(path, content):
    path.write_text(json.dumps(content))
    return path


def own(folder, extends="auto", **formulas):
    metrics = {name: {"formula": formula} for name, formula in formulas.items()}
    return write(folder / "own.json",
                 {"version": 1, "metrics": metrics} | ({"extends": extends} if extends else {}))


def telemetry(path, part, revision, formula):
    return write(path, {
        "product_configuration": {"product_name": "Sample", "implementer": "0x41", "part_num": part,
                                  "major_revision": "0", "minor_revision": revision},
        "events": {"CPU_CYCLES": {"code": "0x11"}, "STALL_SLOT_BACKEND": {"code": "0x3d"}},
        "metrics": {"mine": {"formula": formula}}})


def serve(*flags, scenario=V2):
    with sim.Daemon(scenario, *flags) as daemon:
        metrics = daemon.scrape_until(
            lambda now: now.has("pmu_ipc") and now.total("pmu_exporter_switches_total") > 200)
        return metrics, daemon.log


def test_one_list_of_files_serves_a_mixed_fleet(tmp_path):
    files = [telemetry(tmp_path / "v2.json", "0xd4f", "0", "8 * CPU_CYCLES / CPU_CYCLES"),
             telemetry(tmp_path / "n2.json", "0xd49", "3", "5 * CPU_CYCLES / CPU_CYCLES")]
    flags = [f"--pmu-config={file}" for file in files]
    metrics, log = serve(*flags)
    assert metrics.value("pmu_metric_value", metric="mine") == pytest.approx(8)
    assert "n2.json is not used" in log and "v2.json is not used" not in log
    metrics, log = serve(*flags, scenario={**V2, "preset": "n2-r0p0"})
    assert not metrics.has("pmu_metric_value") and "n2.json is not used" in log


def test_a_foreign_file_adds_to_the_standard_metrics():
    metrics, _ = serve("--pmu-config", paths.FIXTURES / "import/aperf.json")
    assert metrics.has("pmu_metric_value", metric="front-wait")
    assert metrics.value("pmu_topdown_backend_bound_ratio") == pytest.approx(0.45, rel=0.01)
    assert metrics.value("pmu_l2_mpki") == pytest.approx(4, rel=0.01)


def test_ipc_stays_unless_it_is_removed_by_name(tmp_path):
    standalone = own(tmp_path, None, twice="2 * inst_retired / cpu_cycles")
    for flag in "--metric-sets=cache", f"--pmu-config={standalone}":
        assert serve(flag)[0].value("pmu_ipc") == pytest.approx(1.6, rel=0.01)
    removed = write(tmp_path / "less.json", {"version": 1, "extends": "auto", "remove": {"metrics": ["ipc"]}})
    assert "ipc" not in json.loads(pmuctl("plan", "--json", "--cpu=v2", removed).stdout)["together"]


def test_a_standard_name_with_another_meaning_stays_out_of_the_fleets_sums(tmp_path):
    path = own(tmp_path, l2_mpki="100 * l2d_cache_refill / l2d_cache")
    metrics, _ = serve("--pmu-config", path)

    def from_totals(name):
        return (metrics.value("pmu_metric_numerator_total", metric=name)
                / metrics.value("pmu_metric_denominator_total", metric=name))
    assert [metrics.value("pmu_l2_mpki"), from_totals("l2_mpki")] == pytest.approx([4, 4], rel=0.01)
    assert from_totals("custom.l2_mpki") == pytest.approx(8, rel=0.01)
    assert "custom.l2_mpki" in pmuctl("config", "verify", "--cpu=v2", path).stderr


def test_perfs_generic_name_is_answered_with_what_it_means(tmp_path):
    path = own(tmp_path, cpi="cycles / inst_retired")
    assert "'cpu_cycles'" in pmuctl("config", "verify", "--cpu=neoverse-n1", path, status=1).stderr


def test_the_log_counts_only_what_is_planned():
    with sim.Daemon(V2, "--spare-counters=6") as daemon:
        assert "1 neoverse-v2 event " in daemon.log


def test_a_code_that_sysfs_does_not_list_is_not_vouched_for(tmp_path):
    path = write(tmp_path / "c.json",
                 {"version": 1, "extends": "auto", "events": {"odd": {"code": "0x7abc"}}})
    report = sim.pmuctl(V2, "doctor", "--pmu-config", path, status=None).stdout
    assert "every event is there" not in report and "odd" in report


def test_reload_waits_for_the_result(tmp_path):
    path = own(tmp_path, mine="inst_retired / cpu_cycles")
    with sim.Daemon(V2, "--pmu-config", path) as daemon:
        pmuctl("reload", f"--path.runtime={daemon.runtime}")
        path.write_text("{")
        assert str(path) in pmuctl("reload", f"--path.runtime={daemon.runtime}", status=1).stderr
        assert daemon.scrape().by("pmu_exporter_reloads_total", "result") == {"success": 1, "failure": 1}
        assert process.fetch(daemon.port, f"{daemon.url}/metrics").status == 200
