"""The daemon as a service: its series in both formats, reloads, systemd's notices and its messages."""
import datetime
import hashlib
import json
import re
import resource
import signal
import socket
import sys
import time

import pytest

from support import paths, process, sim
from support.metrics import Metrics
from support.prometheus import Prometheus

V2 = {"preset": "v2", "cpus": 4}
TYPICAL_IPC = 1.6  # of the simulated kernel's default profile


def config(formula="2 * inst_retired / cpu_cycles", name="twice_ipc"):
    return json.dumps({"version": 1, "extends": "auto", "metrics": {name: {"formula": formula}}})


def test_this_machine_serves_software_events(start_daemon):
    daemon = start_daemon()
    metrics = daemon.scrape()
    assert metrics.value("pmu_events_total", pmu="software", event="context_switches") > 0
    assert metrics.value("pmu_hardware_available") == metrics.has("pmu_events_total", event="cpu_cycles")
    assert daemon.stop() == 0


@pytest.mark.parametrize("preset", ["v2", "v3", "big-little", "guest", "x86", "no-pmu"])
def test_both_formats_pass_their_checkers(preset):
    with sim.Daemon({"preset": preset, "cpus": 4, "speed": 5},
                    "--metric-sets=all", "--per-cpu=all") as daemon:
        process.wait_until(lambda: daemon.get("/-/ready").status == 200)
        text, openmetrics = daemon.scrape(), daemon.scrape(openmetrics=True)
    checked = process.run("promtool", "check", "metrics", input=text.text)
    assert checked.stdout + checked.stderr == ""
    assert openmetrics.text.endswith("# EOF\n")
    assert {key for key in text.series if "clamped" not in key[0]} <= set(openmetrics.series)


@pytest.mark.parametrize("preset, core_types", [("n1", 1), ("v2", 1), ("v3", 1), ("big-little", 2)])
def test_the_defaults_keep_to_the_series_budget(preset, core_types):
    cpus = 192
    with sim.Daemon({"preset": preset, "cpus": cpus}) as daemon:
        metrics = daemon.scrape_until(lambda metrics: metrics.has("pmu_l2_mpki"))
    assert len(metrics.select("pmu_cpu_events_total")) == 2 * cpus
    assert len(metrics.series) <= 175 * core_types + 2 * cpus


EVERYTHING = {**V2, "speed": 10, "uncore": {"families": ["yitian", "dsu"]},
              "spe": {"operations_per_second": 1e8, "operations": [{"pc": 4096, "type": 256, "total": 300}]},
              "cgroups": {"groups": [{"path": "/a.service", "cpus": "0-1", "share": 0.5}]}}
EVERY_FLAG = ("--uncore", "--spe", "--cgroups=/*", "--cgroups.detail=all", "--per-cpu=all")
SIGNS_OF_COLLECTORS = {"core": "pmu_ipc", "cpu": "pmu_cpu_ipc", "cgroup": "pmu_cgroup_events_total",
                       "uncore": "pmu_memory_read_bytes_total", "spe": "pmu_spe_records_total",
                       "exporter": "process_cpu_seconds_total"}


@pytest.fixture(scope="module")
def full_daemon():
    with sim.Daemon(EVERYTHING, *EVERY_FLAG) as daemon:
        daemon.scrape_until(lambda metrics: set(SIGNS_OF_COLLECTORS.values()) <= metrics.names())
        yield daemon


def test_every_series_is_in_the_manual_with_its_labels(full_daemon):
    page = (paths.ROOT / "docs/series.md").read_text()
    assert page == process.run(sys.executable, paths.ROOT / "scripts/list_series.py").stdout, "make docs"
    documented = {name: {"core", "le", *labels.split(",")}
                  for name, labels in re.findall(r"^\| `(\w+)(?:\{(.*?)\})?`", page, re.M)}
    for metric in re.findall(
            r"`(?:pmu_)?(\w+)", "".join(
                (paths.ROOT / f"docs/{name}.md").read_text() for name in ("cores", "uncore"))):
        documented.setdefault(f"pmu_{metric}", {"pmu", "core"})
        documented.setdefault(f"pmu_cpu_{metric}", {"pmu", "core", "cpu"})
    for sample in full_daemon.scrape().samples:
        name = re.sub(r"_cycles_(bucket|sum|count)$", "_cycles", sample.name)
        assert name in documented and set(sample.labels) <= documented[name], sample


@pytest.mark.parametrize("collector", SIGNS_OF_COLLECTORS)
def test_a_scrape_chooses_its_collectors(full_daemon, collector):
    def found(query):
        names = Metrics(full_daemon.get(f"/metrics?{query}").text).names()
        return {name for name, sign in SIGNS_OF_COLLECTORS.items() if sign in names}

    assert found(f"collect[]={collector}") == {collector}
    assert found(f"collect%5B%5D={collector}&collect%5B%5D=core") == {collector, "core"}
    assert found(f"exclude[]={collector}") == set(SIGNS_OF_COLLECTORS) - {collector}


def test_shared_families_follow_their_pmus_collector(full_daemon):
    def pmus(query):
        return set(Metrics(full_daemon.get(f"/metrics?{query}").text).by("pmu_events_total", "pmu"))

    assert pmus("collect[]=core") == {"armv8_pmuv3_0", "software"}
    assert pmus("collect[]=uncore") == pmus("") - pmus("collect[]=core") != set()


def test_an_unknown_collector_is_refused(full_daemon):
    reply = full_daemon.get("/metrics?collect[]=cores")
    assert reply.status == 400 and "core, cpu, cgroup" in reply.text


def test_prometheus_stores_the_series():
    with sim.Daemon(V2) as daemon, Prometheus(daemon.address) as prometheus:
        ipc = prometheus.value('sum(rate(pmu_metric_numerator_total{metric="ipc"}[1m]))'
                               ' / sum(rate(pmu_metric_denominator_total{metric="ipc"}[1m])) > 0')
        assert ipc == pytest.approx(TYPICAL_IPC, rel=0.001)
        assert prometheus.value('pmu_info{core="neoverse-v2"}') == 1


def test_a_bad_reload_leaves_the_old_config_counting(tmp_path):
    file = tmp_path / "config.json"
    file.write_text(config())
    with sim.Daemon(V2, f"--pmu-config={file}") as daemon:
        first = daemon.scrape_until(lambda metrics: metrics.has("pmu_metric_value"))
        assert first.value("pmu_metric_value", metric="twice_ipc") == pytest.approx(
            2 * TYPICAL_IPC, rel=0.001)
        assert first.has("pmu_config_info", sha256=hashlib.sha256(daemon.get("/config").body).hexdigest())

        file.write_text('{"version": 1, "metrics": {')
        daemon.signal(signal.SIGHUP)
        failed = daemon.scrape_until(lambda now: now.value("pmu_exporter_last_reload_successful") == 0)
        assert failed.value("pmu_exporter_reloads_total", result="failure") == 1
        assert failed.one("pmu_config_info") == first.one("pmu_config_info")
        assert str(file) not in daemon.get("/").text and daemon.wait_for_log(f"level=error.*{file}")
        daemon.scrape_until(
            lambda metrics: metrics.growth(failed, "pmu_metric_numerator_total", metric="twice_ipc") > 0)

        file.write_text(config("3 * inst_retired / cpu_cycles", "thrice_ipc"))
        daemon.signal(signal.SIGHUP)
        last = daemon.scrape_until(lambda metrics: metrics.has("pmu_metric_value", metric="thrice_ipc"))
    assert last.value("pmu_exporter_last_reload_successful") == 1
    assert last.one("pmu_config_info") != first.one("pmu_config_info")
    assert not last.has("pmu_metric_value", metric="twice_ipc") and not last.fallen(failed)


def test_a_users_names_stay_text(tmp_path):
    name = '<b>"a\\b'
    (tmp_path / "config.json").write_text(config(name=name))
    with sim.Daemon(V2, f"--pmu-config={tmp_path}/config.json", "--log.format=json") as daemon:
        daemon.scrape_until(lambda metrics: metrics.has("pmu_metric_value", metric=name))
        assert daemon.scrape(openmetrics=True).has("pmu_metric_value", metric=name)
        assert "&#60;b&#62;&#34;a\\b" in daemon.get("/").text
        assert {json.loads(line)["level"] for line in daemon.log.splitlines()} == {"info"}


def test_the_log_is_stamped_in_utc():
    began = time.time()
    with sim.Daemon(V2, "--log.format=json", env={"TZ": "XYZ-9"}) as daemon:
        stamp = json.loads(daemon.log.splitlines()[0])["ts"]
    assert began - 1 < datetime.datetime.fromisoformat(stamp).timestamp() <= time.time()


def test_systemd_hears_of_every_stage(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(process.PATIENCE)

        def until(prefix):
            heard = [systemd.recv(4096).decode()]
            while not heard[-1].startswith(prefix):
                heard.append(systemd.recv(4096).decode())
            return heard

        with sim.Daemon(V2, env={"NOTIFY_SOCKET": str(tmp_path / "notify"),
                                 "WATCHDOG_USEC": "1000000"}) as daemon:
            status, = [notice for notice in until("READY=1") if notice.startswith("STATUS=")]
            assert "neoverse-v2" in status and "4 CPUs" in status
            until("WATCHDOG=1")
            daemon.signal(signal.SIGHUP)
            until("RELOADING=1")
            until("READY=1")
            daemon.signal(signal.SIGTERM)
            until("STOPPING=1")
            assert daemon.wait() == 0


def refusal(tmp_path, scenario, *flags, status=1, **options):
    done = sim.run_daemon(scenario, "--web.listen-address=127.0.0.1:0", f"--path.runtime={tmp_path}", *flags,
                          status=status, timeout=process.PATIENCE, **options)
    line, = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("flag, words", [("--slize=1s", "the nearest is --slice"),
                                         ("--slice=5", "auto, or a duration from 10ms"),
                                         ("--slice=1ms", "from 10ms"), ("--per-cpu=some", "none|basic|all"),
                                         ("--cpus=3-1", "such as 0-3,8"), ("--spare-counters=-1", "auto"),
                                         ("--cgroups=system.slice/*", "start at the root"),
                                         ("--cgroups.max=0", "from 1"), ("config.json", "--pmu-config")])
def test_a_bad_flag_is_one_line(tmp_path, flag, words):
    assert words in refusal(tmp_path, V2, flag, status=2)


@pytest.mark.parametrize("flag, words", [
    ("--pmu-config=/no/such.json", "/no/such.json"), ("--metric-sets=caches", "cache"),
    ("--cpus=9", "--cpus")])
@pytest.mark.parametrize("preset", ["v2", "no-pmu"])
def test_bad_input_is_one_line(tmp_path, preset, flag, words):
    assert words in refusal(tmp_path, {"preset": preset, "cpus": 4}, flag)


def test_a_code_too_wide_for_the_pmu_stops_the_start(tmp_path):
    (tmp_path / "wide.json").write_text('{"version": 1, "events": {"wide": {"code": "0x10011"}}}')
    line = refusal(tmp_path, V2, f"--pmu-config={tmp_path}/wide.json")
    assert "wide" in line and "0x10011" in line


def limit_files(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_the_file_limit_is_raised_to_fit(tmp_path):
    large = {"preset": "v2", "cpus": 192}
    with sim.Daemon(large, preexec_fn=limit_files(1024, 16000)) as daemon:
        assert 1024 < daemon.act()["descriptors"] < daemon.scrape().value("process_max_fds")
    assert "LimitNOFILE" in refusal(tmp_path, large, preexec_fn=limit_files(1024, 2000))
