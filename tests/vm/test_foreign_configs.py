"""The daemon on the real kernel with other people's tables, other cores' identities, and its own /config."""
import json

import pytest

from support import tables, vm

CONFIGS = {"aperf": "/t/aperf.json", "legacy": "/t/aperf-legacy.json", "telemetry": "/t/telemetry.json",
           "list": "/t/arm-events.json"}
AGAIN = """
start_daemon --pmu-config=/t/aperf.json; get /config >/tmp/saved; stop_daemon
""" + tables.ipc_job({"saved": "/tmp/saved"})
GUEST = {"smp": 1, "put": {"/t": tables.FIXTURES}, "programs": ("pmu-exporter",)}
IPC = pytest.approx(0.5, rel=0.01)


@pytest.fixture(scope="module")
def guest():
    return vm.run(tables.ipc_job(CONFIGS) + AGAIN, **GUEST)


@pytest.mark.parametrize("name", ["aperf", "legacy", "telemetry", "saved"])
def test_a_foreign_file_gives_the_right_ipc(guest, name):
    metrics = guest.metrics(name)
    assert metrics.value("pmu_metric_value", metric="ipc") == IPC
    assert metrics.value("pmu_ipc") == IPC and metrics.has("pmu_kernel_cycles_ratio")


def test_a_metric_that_this_pmu_cannot_count_is_absent(guest):
    """QEMU lists the stall events, and counts none."""
    assert guest.metrics("aperf").by("pmu_metric_value", "metric") == {"ipc": IPC}


def test_a_list_of_events_is_counted_beside_the_built_in_metrics(guest):
    metrics = guest.metrics("list")
    assert metrics.value("pmu_ipc") == IPC
    for event in ("odd_thing", "rc0"):  # QEMU has neither, so they take turns and are withheld
        assert metrics.has("pmu_event_counted_seconds_total", event=event)
        assert not metrics.has("pmu_events_total", event=event)


def test_the_saved_config_loads_again_the_same(guest):
    assert json.loads(guest["saved.config"]) == json.loads(guest["aperf.config"])
    for family, label in ("pmu_events_total", "event"), ("pmu_metric_value", "metric"):
        saved, source = (set(guest.metrics(name).by(family, label)) for name in ("saved", "aperf"))
        assert saved == source


@pytest.mark.parametrize("name", CONFIGS)
def test_the_saved_config_gives_the_values_of_its_source(guest, name, tmp_path):
    (tmp_path / "saved").write_text(guest[f"{name}.config"])
    counts = {f"r{code:x}": 1000 + 7 * code for code in [*range(0x40), 0x121, 0x122]}
    source = tables.FIXTURES / CONFIGS[name].removeprefix("/t/")
    values, _ = tables.evaluate("--cpu", "neoverse-n1", tmp_path / "saved", counts=counts)
    assert values.items() >= tables.evaluate("--cpu", "neoverse-n1", source, counts=counts)[0].items()
    assert values["ipc"] == pytest.approx((1000 + 7 * 8) / (1000 + 7 * 17))


def test_a_changed_midr_picks_the_table_and_the_mapfiles_row():
    result = vm.run(tables.ipc_job({"builtin": None, "tree": "/t/perf"}), midr=0x410fd492, **GUEST)
    assert result.metrics("builtin").has("pmu_info", core="neoverse-n2", table="neoverse-n2-r0p2")
    assert result.metrics("builtin").value("pmu_ipc") == IPC
    assert result.metrics("tree").has("pmu_info", table="one")
    assert 0 < result.metrics("tree").value("pmu_metric_value", metric="in_kernel") < 1


def test_armv7_gives_the_right_ipc_with_any_table():
    configs = {"builtin": None, "aperf": CONFIGS["aperf"], "telemetry": CONFIGS["telemetry"]}
    result = vm.run(tables.ipc_job(configs), arch="armhf", **GUEST)
    assert result.metrics("builtin").value("pmu_ipc", core="cortex-a15", pmu="armv7_cortex_a15") == IPC
    assert result.metrics("aperf").value("pmu_metric_value", metric="ipc") == IPC
    assert result.metrics("telemetry").value("pmu_ipc") == IPC
    assert not result.metrics("telemetry").has("pmu_metric_value"), "the file is for another core"
