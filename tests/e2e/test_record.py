"""pmuctl record: its three sources, and its file."""
import json
import signal
import time

import pytest

from support import paths, pods, process, sim
from support.fleet import MEMORY_BOUND
from support.prometheus import Prometheus
from support.runs import compare, record, report

HZ = 2.5e9
WEB = "shop/web-7d4b9c8f6d-{}/app"


def pod(suffix, ipc):
    return {"groups": [{**pods.container(WEB.format(suffix)), "cpus": "0", "busy": {"ipc": ipc}}]}


def lines_of(path):
    return process.run("zstdcat", path).stdout.splitlines()


def assert_typical(run, cpus):
    assert {name: run["metrics"][name]["value"]
            for name in ("ipc", "l2_mpki")} == pytest.approx({"ipc": 1.6, "l2_mpki": 4}, rel=0.01)
    assert run["events"]["cpu_cycles"]["value"] == pytest.approx(cpus * HZ, rel=0.01)
    assert [cpu["cycles_per_second"] for cpu in run["cpus"]] == pytest.approx([HZ] * cpus, rel=0.01)
    assert (run["host"]["core"], run["host"]["cpus"], run["host"]["platform"]) == ("neoverse-v2", str(cpus),
                                                                                   "Simulated")


def recorder(daemon, path, *flags):
    return process.Process(paths.pmuctl(), "record", "--url", daemon.address, "--interval=0.1s", "-o", path,
                           *flags)


def wait_for_intervals(path, count):
    process.wait_until(lambda: process.run("zstdcat", path, status=None).stdout.count("\ninterval ") >= count)
    return process.run("zstdcat", path, status=None).stdout.count("\ninterval ")


def test_counting_itself(tmp_path):
    run, = report(record(tmp_path / "a", page_size=16384))["runs"]
    assert_typical(run, 4)
    assert run["seconds"] == pytest.approx(30, rel=0.2) and run["host"]["page_size"] == "16384"
    head = json.loads(lines_of(tmp_path / "a")[0])
    assert head["version"] == 1 and head["config"]["metrics"]["ipc"]["formula"] == "inst_retired / cpu_cycles"


def test_around_a_command_events_are_totals(tmp_path):
    for name, seconds in ("a", 0.5), ("b", 1):
        sim.pmuctl({"cpus": 2, "speed": 10}, "record", "-o", tmp_path / name,
                   f"--path.runtime={tmp_path}/none",
                   "--", "sh", "-c", f"sleep {seconds}; exit 3", status=3)
    found = compare(tmp_path / "a", tmp_path / "b")
    assert found["events_per"] == "run"
    assert found["events"]["cpu_cycles"]["a"] == pytest.approx(2 * HZ * found["a"]["seconds"], rel=0.01)
    assert found["a"]["seconds"] >= 5 and found["b"]["seconds"] >= 10


def test_a_daemons_pods_count_by_workload_and_a_killed_recording_opens(tmp_path):
    path = tmp_path / "a"
    with sim.Daemon({"preset": "v2", "cpus": 2, "speed": 20, "cgroups": {}}, "--kubernetes") as daemon:
        daemon.act(cgroups=pod("x7k9p", 0.8))
        with recorder(daemon, path) as running:
            before = wait_for_intervals(path, 5)
            daemon.act(cgroups=pod("b6fjt", 0.8))
            wait_for_intervals(path, before + 5)
            running.signal(signal.SIGKILL)
    run, = report(path)["runs"]
    assert "cut short" in run["notes"][0] and len(run["times"]) >= 10
    assert (run["cgroups"][0]["name"], run["cgroups"][0]["ipc"]) == ("shop/web/app",
                                                                     pytest.approx(0.8, rel=0.01))
    of_pods = sum(one["cycles_per_second"] for one in run["cgroups"] if one["name"].startswith("shop/"))
    assert of_pods == pytest.approx(HZ, rel=0.05)
    assert compare(path, path, "--cgroup=shop/web")["metrics"]["ipc"]["a"] == pytest.approx(0.8, rel=0.01)
    assert "has no cgroup shop/we." in process.pmuctl("report", path, "--cgroup=shop/we", "--json",
                                                      status=1).stderr
    assert "config" in json.loads(process.run("zstdcat", path, status=None).stdout.partition("\n")[0])


def test_a_pause_leaves_a_gap_and_no_low_number(tmp_path):
    path = tmp_path / "a"
    with sim.Daemon({"preset": "v2", "cpus": 2, "speed": 20}) as daemon, recorder(daemon, path) as running:
        wait_for_intervals(path, 3)
        with daemon.paused():
            time.sleep(0.5)
            before = wait_for_intervals(path, 3)
        wait_for_intervals(path, before + 8)
        running.signal(signal.SIGINT)
        assert running.wait() == 0
    run, = report(path)["runs"]
    assert_typical(run, 2)
    assert [note.partition(" s in ")[2]
            for note in run["notes"]] == ["which the daemon was paused or down."]


def test_two_past_ranges_of_prometheus(tmp_path):
    scenario = {"preset": "v2", "cpus": 2, "speed": 10}
    with sim.Daemon(scenario) as daemon, sim.Daemon(scenario) as other:
        job = {"job_name": "pmu", "static_configs": [
            {"targets": [one.address], "labels": {"instance": name, "namespace": "monitoring"}} for name,
            one in (('a"b', daemon), ("c", other))]}
        with Prometheus(jobs=[job], interval="200ms") as server:
            def pass_time():
                start = time.time()
                server.wait_for(f"count(timestamp(pmu_hardware_available) > {start + 3}) == 2")
                return start + 1, start + 3

            server.wait_for("count(pmu_hardware_available) == 2")
            ranges = [pass_time(), daemon.act(workload={"busy": MEMORY_BOUND}) and pass_time()]
            source = ("record", "--prometheus", server.url)
            for name, (start, end) in zip("ab", ranges):
                process.pmuctl(*source, '--instance=a"b', "-o", tmp_path / name, "--from", start, "--to",
                               time.strftime("%FT%T", time.gmtime(end + 5400)) + f"{end % 1:.3f}"[1:]
                               + "+01:30")
            assert 'has 2 hosts then, such as ' in process.pmuctl(*source, "-d1m", "-o", tmp_path / "a",
                                                                  status=1).stderr
            assert "no series of pmu-exporter" in process.pmuctl(*source, "--from=-2h", "--to=1h ago", "-o",
                                                                 tmp_path / "a", status=1).stderr
    run, = report(tmp_path / "a")["runs"]
    assert_typical(run, 2)
    assert run["started"] == pytest.approx(ranges[0][0], abs=1.5)  # the next scrape, in whole seconds
    assert compare(tmp_path / "a", tmp_path / "b")["metrics"]["ipc"]["change"] == pytest.approx(-0.75,
                                                                                                abs=0.005)


def test_an_old_file_stays_if_recording_cannot_start(tmp_path):
    (tmp_path / "a").write_text("old")
    done = process.pmuctl("record", f"--url=127.0.0.1:{process.free_port()}", "-o", tmp_path / "a", "--",
                          "touch", tmp_path / "ran", status=1)
    assert "Check that pmu-exporter runs there" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_old_file_stays_if_the_command_is_mistyped(tmp_path):
    (tmp_path / "a").write_text("old")
    sim.pmuctl({"preset": "v2"}, "record", "-o", tmp_path / "a", f"--path.runtime={tmp_path}/none", "--",
               "./typo", status=127)
    assert (tmp_path / "a").read_text() == "old"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return record(tmp_path_factory.mktemp("run") / "a", 10)


def zstd(text):
    return process.run("zstd", input=text.encode(), text=False).stdout


@pytest.mark.parametrize("change, words", [
    (lambda data, lines: data[:100], "is cut short before its first interval"),
    (lambda data, lines: data[:-400] + bytes([data[-400] ^ 1]) + data[-399:], "is damaged after interval"),
    (lambda data, lines: data + data, "several recordings"),
    (lambda data, lines: zstd("\n".join(lines).replace('"version":1', '"version":2', 1)),
     "of version 2, and this"),
    (lambda data, lines: zstd("hello\n"), "is not a recording"),
    (lambda data, lines: b"\x1f\x8b\x08", "unpack it"),
    (lambda data, lines: b"PERFILE2\x68\0\0\0", "a:"),
    (lambda data, lines: b"", "holds no counts")])
def test_a_bad_file_gets_a_clear_message(whole, tmp_path, change, words):
    (tmp_path / "a").write_bytes(change(whole.read_bytes(), lines_of(whole)))
    done = process.pmuctl("report", tmp_path / "a", "-o", tmp_path / "page.html", status=1)
    assert words in done.stderr and f"{tmp_path}/a" in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "page.html").exists()


def test_a_file_that_is_cut_anywhere_opens_up_to_there(whole, tmp_path):
    data, all_times = whole.read_bytes(), report(whole)["runs"][0]["times"]
    for missing in (1, 200, 700, 1500):
        (tmp_path / "a").write_bytes(data[:-missing])
        run, = report(tmp_path / "a")["runs"]
        assert run["times"] == all_times[:len(run["times"])] and "cut short" in run["notes"][0]
        assert_typical(run, 4)


def test_a_recording_of_version_1_opens():
    run, = report(paths.FIXTURES / "recording-1.pmu")["runs"]
    assert_typical(run, 2)
