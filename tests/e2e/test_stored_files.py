"""Files that the first release wrote open whole. Beside a recording is what that release reported of it."""
import json

import pytest

from support import paths, process, sim

STORED = paths.ROOT / "tests/fixtures/released"
CORES = {"converted-arm-events": "neoverse-n1", "converted-perf": "0x410fd490", "converted-toy": "0x610f0220"}


def contains(new, old):
    """Objects may have gained members."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.json")))
def test_a_table_keeps_every_event_and_metric(name):
    file, core = STORED / f"{name}.json", f"--cpu={CORES.get(name, 'neoverse-v2')}"
    stored = json.loads(file.read_text())
    process.pmuctl("config", "verify", core, file)
    for kind, field in (("events", "code"), ("metrics", "formula")):
        listed = json.loads(process.pmuctl("list", kind, "--json", core, file).stdout)[kind]
        now = {entry["name"].removeprefix("custom."): entry.get(field) or entry.get("terms")
               for entry in listed}
        before = {key: entry.get(field) or entry["terms"] for key, entry in stored.get(kind, {}).items()}
        assert contains(now, before)
    assert stored.get("events") or stored["metrics"]


def test_the_daemon_serves_a_saved_config():
    with sim.Daemon({"preset": "v2"}, f"--pmu-config={STORED / 'shown.json'}") as daemon:
        metrics = daemon.scrape_until(lambda metrics: metrics.has("pmu_metric_value", metric="lock_fail_pki"))
    assert metrics.value("pmu_ipc") == pytest.approx(1.6) and metrics.value("pmu_l2_mpki") == pytest.approx(4)


@pytest.mark.parametrize("name, command", [("recorded.trace", "heat view"), ("built.trace", "heat view"),
                                           ("spe.data", "spe report")])
def test_a_recording_gives_the_same_report(name, command):
    done = process.pmuctl(*command.split(), "--json", STORED / name)
    assert contains(json.loads(done.stdout), json.loads((STORED / f"{name}.report").read_text()))
