"""The arm64 package on a real kernel, with systemd as PID 1: one boot, scripted in service-job.sh."""
import json
import re
from pathlib import Path

import pytest

from support import initrd, process, vm

HERE = Path(__file__).parent
CPUS = 2


def next_version(deb, folder):
    """The same package with a higher version, and without one of its files."""
    process.run("dpkg-deb", "--raw-extract", deb, folder)
    control = folder / "DEBIAN/control"
    control.write_text(re.sub("(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    (folder / "usr/include/pmu_counter.h").unlink()
    process.run("dpkg-deb", "-Znone", "--root-owner-group", "--build", folder, f"{folder}.deb")
    return f"{folder}.deb"


@pytest.fixture(scope="module")
def guest(debs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    put = {"/debian/packages/old.deb": debs["arm64"],
           "/debian/packages/new.deb": next_version(debs["arm64"], folder / "next")}
    return vm.run_under_systemd((HERE / "service-job.sh").read_text(),
                                initrd.root_for_package(debs["arm64"], folder / "root"),
                                smp=CPUS, put=put, timeout=600)


def fields(text):
    return dict(re.findall(r"^(\w+)[=:]\s?(.*)$", text, re.M))


def cycle_rate(guest, first, second, name="pmu_events_total", **labels):
    growth = guest.metrics(second).growth(guest.metrics(first), name, event="cpu_cycles", **labels)
    return growth / (guest.times[second] - guest.times[first])


def assert_powerless(status):
    assert [int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
    assert "0" not in status["Uid"].split()


def test_installing_starts_a_service_that_counts(guest):
    assert guest["paranoid"] == "3\n"
    assert guest.statuses["install"] == 0, guest["install"]
    state = fields(guest["started"])
    assert (state["SubState"], state["UnitFileState"]) == ("running", "enabled"), guest["journal"]
    assert state["StatusText"]
    assert "sockets.target.wants" not in guest["install.files"]
    assert guest.metrics("first").value("pmu_hardware_available") == 1
    assert guest.metrics("first").value("pmu_events_total", event="cpu_cycles") > CPUS * 2e9


def test_the_serving_process_has_no_capability(guest):
    assert_powerless(fields(guest["server"]))
    assert fields(guest["server"])["Seccomp"] == "2"
    assert len(guest["processes"].split()) == 2


def test_a_reload_leaves_no_gap(guest):
    assert guest.statuses["reload"] == 0, guest["reload"]
    assert re.search("reloaded", guest["journal"])
    assert fields(guest["after_reload"])["MainPID"] == fields(guest["started"])["MainPID"]
    assert not guest.metrics("reloaded").fallen(guest.metrics("first"))
    assert cycle_rate(guest, "first", "reloaded") == pytest.approx(CPUS * 1e9, rel=0.02)


def test_it_recovers_from_hotplug(guest):
    assert not guest.metrics("online").fallen(guest.metrics("reloaded"))
    rate = cycle_rate(guest, "online", "online_later", "pmu_cpu_events_total", cpu=1)
    assert rate == pytest.approx(1e9, rel=0.02)


def test_an_exclusive_lock_outlasts_a_restart(guest):
    assert guest.metrics("exclusive").value("pmu_paused") == 1
    assert guest.metrics("resumed").value("pmu_paused") == 0
    assert guest.metrics("resumed").value("pmu_events_total", event="cpu_cycles") > 1e9


def test_the_watchdog_restarts_a_stopped_daemon(guest):
    assert guest["journal"].count("Watchdog timeout") == 1
    assert fields(guest["restarted"])["NRestarts"] == "1"
    assert guest.metrics("after_watchdog").value("pmu_hardware_available") == 1


def test_a_request_to_the_socket_starts_it_with_the_administrators_flags(guest):
    assert fields(guest["before_socket"])["SubState"] == "dead"
    assert guest.statuses["woken"] == 0
    assert guest.metrics("by_socket").has("pmu_events_total", event="cpu_cycles")
    assert not guest.metrics("by_socket").has("pmu_cpu_events_total")


def test_the_journal_knows_a_warning_from_a_notice(guest):
    assert "SPE is not available" in guest["warnings"] and "listening on" not in guest["warnings"]
    assert "listening on" in guest["journal"] and "<6>" not in guest["journal"]


def test_an_upgrade_restarts_it_keeps_the_flags_and_drops_old_files(guest):
    assert guest.statuses["upgrade"] == 0, guest["upgrade"]
    before, after = fields(guest["by_socket_state"]), fields(guest["upgraded"])
    assert after["SubState"] == "running" and after["MainPID"] != before["MainPID"]
    assert "--per-cpu=none" in guest["flags"]
    assert "pmu_counter.h" in guest["install.files"] and "pmu_counter.h" not in guest["upgrade.files"]


def test_remove_keeps_only_settings_and_purge_nothing(guest):
    assert guest["removed"].split() == ["inactive"] * 3
    left = guest["remove.files"].split()
    assert "/etc/default/pmu-exporter" in left
    kept = ("/etc/", "/run/", "/var/lib/systemd/", "/var/lib/dpkg/info/", "/var/lib/pmu-profile")
    assert all(path.startswith(kept) for path in left), left
    assert "/var/lib/pmu-profile" in left
    assert (guest.statuses["purge"], guest["purge.files"]) == (0, "")


def test_the_unit_allows_counting_by_cgroup(guest):
    metrics = guest.metrics("by_socket")
    cgroup = metrics.one("pmu_cgroup_info", unit="pmu-exporter.service").labels["cgroup"]
    assert metrics.value("pmu_cgroup_cpus") == CPUS
    assert metrics.value("pmu_cgroup_events_total", cgroup=cgroup, event="cpu_cycles") > 0


def test_the_optional_unit_keeps_profiles_with_names(guest):
    assert guest["profiles_at_first"].strip() == "disabled"
    named = {function["module"] for function in json.loads(guest["profile"])["functions"]
             if not function["name"].startswith("[")}
    assert {"[kernel]", "libc.so.6"} <= named
