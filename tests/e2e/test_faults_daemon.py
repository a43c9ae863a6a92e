"""Allocations and kernel calls fail in turn, all through the daemon's life.

It stops with the cause, or is soon as it would have been. No scrape on the way holds a wrong number.
"""
import contextlib
import dataclasses
import gzip
import http.client
import json
import re
import signal
import subprocess
import time
import types

import pytest

from support import faults, paths, process, sim, web

MOST_ROUNDS = 100
FIRST_CONFIG = {"version": 1, "extends": "auto"}
NEXT_CONFIG = {**FIRST_CONFIG, "metrics": {"twice_ipc": {"formula": "2 * inst_retired / cpu_cycles"}}}

# The simulated kernel's typical profile.
GAUGES = {"pmu_ipc": 1.6, "pmu_cpu_ipc": 1.6, "pmu_metric_value": 3.2, "pmu_l2_mpki": 4, "pmu_cpu_l2_mpki": 4,
          "pmu_kernel_cycles_ratio": 0.2, "pmu_topdown_retiring_ratio": 0.25,
          "pmu_topdown_backend_bound_ratio": 0.45, "pmu_system_cache_hit_ratio": 0.75}


@dataclasses.dataclass
class Setup:
    """Without a scenario, the daemon runs on this machine's kernel."""
    scenario: dict | None
    flags: list = dataclasses.field(default_factory=list)
    cpu_gauge: str = "pmu_cpus{"  # starts the series that says how many CPUs are counted
    request: dict = dataclasses.field(default_factory=dict)
    series: frozenset = frozenset()  # served at the end of a life with no failure

    @property
    def program(self):
        return paths.built("faults/real/pmu-exporter" if self.scenario is None else "faults/pmu-exporter")

    def start(self, config, order):
        flags = ["--slice=50ms", "--per-cpu=all", f"--pmu-config={config}", *self.flags]
        options = {"program": self.program, "env": {"FAULT": order}, "wait": False}
        if self.scenario is None:
            return process.Daemon(*flags, **options)
        return sim.Daemon({"cpus": 2, "offline": 1, "speed": 5, **self.scenario}, *flags, **options)


class Ended(Exception):
    """The daemon has exited."""


class Life:
    """One daemon, taken through all that can happen to it. Each scrape is checked."""

    def __init__(self, daemon, setup):
        self.daemon, self.setup = daemon, setup
        self.is_simulated = setup.scenario is not None
        self.highest, self.identities, self.series = {}, set(), {}

    def end_or_fail(self, complaint):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.daemon.wait(20)
            raise Ended
        raise AssertionError(complaint)

    def get(self, path="/metrics", encoding="identity"):
        """A failure may cost one request its answer."""
        headers = {"Accept-Encoding": encoding, **self.setup.request.get("headers", {})}
        for _ in range(2):
            with contextlib.suppress(OSError, http.client.HTTPException):
                reply = self.daemon.get(path, **{**self.setup.request, "headers": headers})
                if reply.status == 200:
                    return gzip.decompress(reply.body).decode() if encoding == "gzip" else reply.text
        self.end_or_fail(f"{path} is no longer served")

    def act(self, **action):
        with contextlib.suppress(AssertionError, OSError):
            return self.daemon.act(**action) if self.is_simulated else {}
        self.end_or_fail("the main loop has stopped")

    def check(self, series, value, truth):
        name = series.partition("{")[0]
        if name in GAUGES and self.is_simulated:
            assert abs(value / GAUGES[name] - 1) <= 0.01, f"{series} is {value}"
        if name.endswith("_total"):
            assert value >= self.highest.get(series, 0), f"{series} went down"
            self.highest[series] = value
        if name == "pmu_events_total" and (event := re.search(r'event="(.*?)"', series)[1]) in truth:
            assert value <= 1.001 * truth[event] or "core=" not in series, f"{series} is above the truth"
        if name == "pmu_cgroup_events_total" and 'event="cpu_cycles"' in series:
            assert value <= 1.001 * truth["cpu_cycles"], f"{series} is above the host's truth"
        if name in ("pmu_info", "pmu_cgroup_info"):
            self.identities.add(series)

    def scrape(self, **options):
        lines = (line.rpartition(" ") for line in self.get(**options).splitlines() if line[0] != "#")
        self.series = {series: float(value) for series, _, value in lines}
        truth = self.act().get("truth", {})
        for series, value in self.series.items():
            self.check(series, value, truth)

    def values(self, start):
        return [value for series, value in self.series.items() if series.startswith(start)]

    def until(self, what, check, poke=lambda: None):
        """Now and then a minute passes, after which all that failed is tried again."""
        for number in range(MOST_ROUNDS):
            self.scrape()
            if check():
                return
            poke()
            if number % 4 == 3:
                self.act(advance=61)
            time.sleep(0.03 + number / 500)
        raise AssertionError(f"no recovery: {what()}")

    def settle(self, cpus):
        def is_counted():
            return len(self.values("pmu_cpu_l2_mpki")) == cpus and cpus in self.values(self.setup.cpu_gauge)
        self.until(lambda: f"{cpus} CPUs are not counted",
                   is_counted if self.is_simulated else lambda: self.values("pmu_events_total"))

    def reload(self):
        def hang_up():
            self.daemon.signal(signal.SIGHUP)

        hang_up()
        self.until(lambda: "no reload", lambda: any(self.values('pmu_exporter_reloads_total{result="succ')),
                   lambda: any(self.values("pmu_exporter_last_reload_successful")) or hang_up())

    def pause(self):
        if "cannot pause this daemon" in self.daemon.log:
            return
        with process.Process(paths.pmuctl(), "exclusive", f"--path.runtime={self.daemon.runtime}", "--",
                             "sleep", "100"):
            self.until(lambda: "no pause", lambda: any(self.values("pmu_paused")))
        self.until(lambda: "the pause does not end", lambda: not any(self.values("pmu_paused")))

    def live(self, config):
        self.settle(1)
        self.act(online=1)
        self.settle(2)
        self.get("/")
        json.loads(self.get("/config"))
        config.write_text(json.dumps(NEXT_CONFIG))
        self.reload()
        self.act(offline=1)
        self.settle(1)
        self.act(online=1)
        self.pause()
        self.settle(2)
        self.scrape(encoding="gzip")
        self.until(lambda: f"{min(self.setup.series - self.series.keys())} is missing",
                   lambda: self.setup.series <= self.series.keys())


def run(setup, folder, order):
    config = folder / f"{order}.json"
    config.write_text(json.dumps(FIRST_CONFIG))
    complaint = None
    with setup.start(config, order) as daemon:
        life = Life(daemon, setup)
        try:
            if daemon.wait_for_port():
                life.live(config)
        except Ended:
            pass
        except (AssertionError, TimeoutError) as fault:
            complaint = str(fault)
        status = daemon.stop()
    if order == "census":
        setup.series = {name for name in life.series if name.startswith("pmu_") and "clamped" not in name}
    return types.SimpleNamespace(complaint=complaint, identities=life.identities, status=status,
                                 has_served=bool(life.series), report=faults.Report(daemon.log))


def judge(result, good):
    assert not result.complaint, result.complaint
    assert result.identities <= good.identities, f"it served {result.identities - good.identities}"
    errors = [line for line in result.report.lines if "level=error" in line or not line.startswith("ts=")]
    assert not errors or result.report.names_the_cause(errors[0]), "an error does not give the cause"
    assert result.has_served if result.status == 0 else result.status == 1 and errors, \
        f"the exit status is {result.status}"


def sweep(folder, setup, sample):
    paths.pmuctl()
    faults.sweep(setup.program, lambda order: run(setup, folder, order), judge, sample)


def test_counting(tmp_path):
    sweep(tmp_path, Setup({}), sample=16)


def test_spe(tmp_path):
    sweep(tmp_path, Setup(faults.SPE, ["--spe"], "pmu_spe_cpus"), sample=8)


def test_cgroups(tmp_path):
    sweep(tmp_path, Setup(faults.CGROUPS, ["--cgroups=/system.slice/*"], "pmu_cgroup_cpus"), sample=8)


def test_uncore(tmp_path):
    sweep(tmp_path, Setup(faults.UNCORE, ["--uncore"]), sample=8)


def test_tls_and_passwords(tmp_path):
    authority = web.Authority(tmp_path)
    flag = web.write_config(tmp_path / "web.yml", tls_server_config=authority.issue("server", "serverAuth"),
                            basic_auth_users={"ann": web.bcrypt(web.PASSWORD)})
    sweep(tmp_path, Setup({}, [flag], request={"tls": authority.client(), "headers": web.login()}), sample=8)


def test_the_opener_on_this_kernel(tmp_path):
    sweep(tmp_path, Setup(None), sample=8)


@pytest.mark.parametrize("load", faults.SLICE_LOADS)
def test_a_slice_allocates_nothing(load):
    allocations, slices = faults.allocations_of_slices(load)
    assert abs(allocations) <= 2 and slices >= 100  # two starts may differ by a buffer's growth
