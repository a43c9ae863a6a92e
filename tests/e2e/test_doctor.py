"""pmuctl doctor on simulated hosts: what QEMU cannot be."""
import json

import pytest

from support import process, sim, spe
from support.doctor import Checkup

DEVICE_TREE = {"sys/firmware/devicetree/base/cpus/name": "cpus"}
MODALIAS = "sys/bus/platform/devices/pmu/modalias"
BOARD = {"preset": "no-pmu", "vendor": "Example", "product": "Board"}
WATCHDOG = {"proc/sys/kernel/nmi_watchdog": "1"}


def doctor(scenario, *flags):
    done = sim.pmuctl(scenario, "doctor", "--json", *flags, status=None)
    assert done.stdout, done.stderr
    return Checkup(done.stdout, done.returncode)


@pytest.mark.parametrize("preset", ["n1", "v1", "n2", "v2", "n3", "v3", "big-little", "armv7", "m1", "x86"])
def test_a_healthy_host_has_no_warning(preset):
    found = doctor({"preset": preset})
    assert found.status == 0 and not found.troubled(), found.findings
    assert len(found.all("measurement")) == (2 if preset in ("big-little", "m1") else 1)


def test_missing_events_name_the_metrics_that_they_cost():
    found = doctor({"cores": [{"lacks": "ll_cache_miss_rd"}]}, "--metric-sets=cache")
    finding = found.says("events", "warning", "2 more need events")
    assert finding["details"] == ["llc_read_mpki, llc_read_miss_ratio: needs ll_cache_miss_rd (0x37)"]
    assert found.status == 0


def test_a_small_guest():
    found = doctor({"preset": "guest"})
    found.says("counters", "warning", "2 of 2", "hypervisor", "do not fit one group")
    assert found.status == 0


def test_counters_that_count_nothing():
    found = doctor({"preset": "guest", "cores": [{"fake_counters": True}]})
    found.says("measurement", "failure", "next to nothing")
    assert found.status == 1


@pytest.mark.parametrize("pinned, counters, watchdog", [
    ({}, ("ok", "7 of 7"), ("ok", "takes no counter")),
    ({"pinned": 0, "cycle_counter": True}, ("ok", "6 of 7"), ("note", "nmi_watchdog=0")),
    ({"pinned": 2, "cycle_counter": True}, ("warning", "4 of 7"), ("note", "nmi_watchdog=0")),
])
def test_the_watchdog_is_blamed_for_one_counter_at_most(pinned, counters, watchdog):
    found = doctor({"files": WATCHDOG, **pinned})
    found.says("counters", *counters)
    found.says("watchdog", *watchdog)


def test_a_rival_that_is_not_the_daemon():
    found = doctor({"flexible": 4})
    found.says("counters", "ok", "7 of 7")
    found.says("sharing", "warning", "uses 4 counters", "leaves 3")


@pytest.mark.parametrize("files, words", [
    (DEVICE_TREE, "missing from the device tree"),
    ({**DEVICE_TREE, MODALIAS: "of:NpowerT(null)Crockchip,rk3399-pmu"},
     "missing from the device tree"),
    ({**DEVICE_TREE, MODALIAS: "of:NpmuT(null)Carm,cortex-a53-pmu"}, "no driver"),
    ({}, "ACPI"),
])
def test_a_board_without_a_pmu(files, words):
    found = doctor({**BOARD, "files": files})
    found.says("pmu", "failure", words)
    assert found.status == 1


def test_a_cluster_without_a_pmu():
    found = doctor({"preset": "big-little", "cores": [{}, {"driver": "none"}], "files": DEVICE_TREE})
    found.says("pmu", "warning", "CPUs 2-3", "device tree")
    assert found.status == 0


@pytest.mark.parametrize("paranoid, privilege, status, words", [
    (2, "none", "warning", "user time only"), (1, "none", "warning", "set the sysctl to 0"),
    (0, "none", "ok", "every CPU"), (-1, "none", "ok", "every CPU"), (2, "perfmon", "ok", "every CPU"),
    (3, "perfmon", "failure", "CAP_SYS_ADMIN"),
])
def test_permissions(paranoid, privilege, status, words):
    found = doctor({"paranoid": paranoid, "privilege": privilege})
    found.says("permissions", status, words)
    found.says("events", "ok")
    assert found.status == (status == "failure")


def test_isolated_cpus_are_named_and_not_used():
    found = doctor({"isolated": "0", "nohz_full": "1"})
    found.says("isolation", "note", "CPUs 0-1", "--cpus")
    found.says("measurement", "ok", "CPU 2")


def test_a_table_of_the_users_makes_a_core_known(tmp_path):
    scenario = {"cores": [{"midr": 0x410fd990}]}
    doctor(scenario).says("core", "warning", "unknown", "--pmu-config")
    (tmp_path / "t.json").write_text('{"version": 1, "name": "mine", "extends": "auto"}')
    doctor(scenario, "--pmu-config", tmp_path / "t.json").says("core", "ok", "table mine")


def test_features_that_are_absent():
    found = doctor({})
    found.says("cgroups", "note", "cgroup")
    found.says("uncore", "note")
    found.says("spe", "note", "modprobe arm_spe_pmu")
    doctor({"cgroups": {"old_kernel": True}}).says("cgroups", "note", "Linux")


def test_features_that_are_there():
    found = doctor({"cgroups": {"groups": []}, "uncore": {"families": ["cmn-700"], "sockets": 2},
                    "spe": {"operations": [{"pc": 0x1000, "type": spe.LOAD, "total": 300}]},
                    "files": {"proc/sys/kernel/perf_user_access": "1"}})
    found.says("cgroups", "ok")
    found.says("uncore", "ok", "2 of 2", "arm_cmn_0 and 1 more", "memory bandwidth")
    found.says("spe", "ok", "arm_spe_0")
    assert found.says("user-access", "ok")["path"] == "direct"


def test_the_firmwares_text_stays_text():
    done = sim.pmuctl({"product": "a\x1b[2Jb"}, "doctor")
    assert "\x1b" not in done.stdout and "a\\x1b[2Jb" in done.stdout


@pytest.mark.parametrize("flags", [["extra"], ["--duration=1ms"], ["--nonsense"]])
def test_wrong_usage(flags):
    process.pmuctl("doctor", *flags, status=2)


# Gives the simulated CPU's true rates, by code; the file beside it has a factor for each run's L2 refills.
STAND_IN_PERF = r"""#!/usr/bin/python3
import os, pathlib, re, sys
factors = pathlib.Path(sys.argv[0] + ".factors")
factor, *rest = factors.read_text().split()
factors.write_text(" ".join(rest))
rates = {0x11: 2.5e9, 0x08: 4e9, 0x17: 16e6 * float(factor), 0x1234: 7}
with os.fdopen(int(sys.argv[sys.argv.index("--log-fd") + 1]), "w") as out:
    print("500.00;msec;cpu-clock;500000000;100.00;;", file=out)
    for code, name in re.findall(r"config=(\w+),\S*?name=(\w+)", " ".join(sys.argv)):
        print(f"{rates[int(code, 16)] / 2:.0f};;{name};500000000;100.00;;", file=out)
"""


def compare(tmp_path, *flags, **options):
    events = {"cpu_cycles": "0x11", "inst_retired": "0x08", "refills": "0x17", "nothing": "0x1234"}
    (tmp_path / "t.json").write_text(json.dumps(
        {"version": 1, "events": {name: {"code": code} for name, code in events.items()}}))
    return sim.pmuctl({"speed": 10}, "doctor", "--compare-with-perf", f"--path.runtime={tmp_path}/run",
                      f"--perf={tmp_path}/perf", "--pmu-config", tmp_path / "t.json", *flags, **options)


@pytest.mark.parametrize("factors, outcome, verdict", [
    ("1 1", "agrees", "pass"), ("1.1 1.1", "differs", "fail"), ("0.9 0.9", "differs", "fail"),
    ("0.8 1.1", "unsteady", "pass"), ("2 2.2", "differs", "fail"),
])
def test_the_verdict_of_a_comparison(tmp_path, factors, outcome, verdict):
    (tmp_path / "perf").write_text(STAND_IN_PERF)
    (tmp_path / "perf").chmod(0o755)
    (tmp_path / "perf.factors").write_text(factors)
    lines = compare(tmp_path, status=int(verdict != "pass")).stdout.splitlines()
    rows = {line.split()[0]: line for line in lines if line}
    assert rows["refills"].endswith(outcome) and rows["nothing"].endswith("too rare")
    assert rows["cpu_cycles"].endswith("agrees") and rows["Verdict:"].startswith(f"Verdict: {verdict}.")


def test_a_comparison_without_perf(tmp_path):
    done = compare(tmp_path, status=1)
    assert "Install perf" in done.stderr and not done.stdout
