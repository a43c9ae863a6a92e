"""pmuctl spe record and pmu-exporter --spe on the simulated kernel."""
import collections
import os
import re
import resource
import signal
import struct

import pytest

from support import paths, process, sim, spe

BASE = 0x5500000000
COPY_PAGE = 0xFFFF800008001000
CPUS = 2

# A command that ends when the file holds this many records, however slow the machine is.
WAIT_FOR_RECORDS = \
    'until [ "$("$0" spe report --records "$1" 2>/dev/null | wc -l)" -ge "$2" ]; do sleep 0.05; done'


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("spe") / "workload"
    return path, spe.build_program(path, "chase", "fill", "decide")


@pytest.fixture
def scenario(program):
    path, offsets = program

    def make(machine=None, **changes):
        operations = [
            {"pc": BASE + offsets["chase"] + 8, "type": spe.LOAD, "total": 300, "source": 14,
             "events": 0x22E},
            {"pc": BASE + offsets["fill"], "type": spe.STORE, "total": 9, "events": 0x6},
            {"pc": BASE + offsets["decide"], "type": spe.BRANCH, "total": 5, "events": 0x82, "tid": 4243},
            {"pc": COPY_PAGE - (1 << 64), "type": spe.LOAD, "total": 20, "source": 8, "events": 0xE,
             "tid": 4243}]
        return {"preset": "n1", "cpus": CPUS, **(machine or {}),
                "spe": {"operations": operations, "program": str(path), "base": BASE, "records": 400,
                        "operations_per_second": 1e8, **changes}}
    return make


def record(scenario, path, *flags, command=("sleep", "0.2"), **options):
    return sim.pmuctl(scenario, "spe", "record", "-o", path, f"--path.runtime={path.parent}/run", *flags,
                      "--",
                      *command, **options)


def perf_samples(path, fields):
    lines = spe.perf("script", "-i", path, "--itrace=i1i", "-F", fields).splitlines()
    return collections.Counter(" ".join(re.sub(r"\b[0-9a-f]{10,}\b", "", line).split()) for line in lines)


def spe_attr(path):
    _, config, period, _, _, flags, _, config1, config2 = struct.unpack_from("<9Q", path.read_bytes(), 104)
    return {"config": config, "config1": config1, "config2": config2, "period": period, "flags": flags}


@pytest.mark.parametrize("context_packets", [False, True])
def test_whole_cpus_open_in_perf_with_threads_and_symbols(scenario, tmp_path, context_packets):
    path = tmp_path / "perf.data"
    record(scenario(context_packets=context_packets), path, "-a")
    samples = perf_samples(path, "comm,tid,ip,sym")
    assert {key: samples[key] for key in samples if "4242" in key or "decide" in key} == \
        {"workload 4242 chase": 200, "workload 4242 fill": 200, "worker 4243 decide": 200}
    assert samples.total() == 800
    assert perf_samples(path, "cpu") == {"[000]": 400, "[001]": 400}
    text = spe.perf("report", "-i", path, "--stdio", "--itrace=i1i", "-n", "--sort=sym")
    assert re.search(r"25.00% +200 +\[\.\] chase", text), text
    assert "RAM hit" in spe.perf("script", "-i", path, "--itrace=M", "-F", "data_src")
    assert sorted(sorted(fields.items()) for fields in spe.our_records(path)) == \
        sorted(sorted(fields.items()) for fields in spe.perf_records(path))

    report = spe.report(path)
    assert [(row["symbol"], row["latency_sum"]) for row in report["instructions"]] == \
        [("chase", 60000), (None, 4000), ("fill", 1800), ("decide", 1000)]
    assert {row["source"]: row["loads"] for row in report["sources"]} == {"dram": 200, "l2": 200}
    assert report["period"] == 1024 and report["skipped_bytes"] == report["missing_bytes"] == 0
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_recording_holds_what_perf_annotate_and_c2c_need(scenario, tmp_path):
    path = tmp_path / "perf.data"
    record(scenario(), path, "-a")
    header = spe.perf("report", "-i", path, "--header-only", "-I")
    assert "# arch : aarch64" in header and f"# nrcpus online : {CPUS}" in header
    assert "Total records" in spe.perf("c2c", "report", "-i", path, "--stdio")


def test_files_that_perf_wrote_are_read(scenario, tmp_path):
    """perf cannot record SPE here, but it can write a recording anew, in both of its forms."""
    record(scenario(), tmp_path / "ours.data", "-a")
    spe.perf("inject", "-i", tmp_path / "ours.data", "-o", tmp_path / "theirs.data")
    piped = process.run("perf", "inject", "-i", tmp_path / "ours.data", "-o", "-", text=False).stdout
    ours = spe.report(tmp_path / "ours.data")
    assert ours["records"] == 800
    assert spe.report(tmp_path / "theirs.data") == ours
    assert spe.report("-", input=piped, text=False)["instructions"] == ours["instructions"]


def test_kernel_symbols_come_only_from_the_kernel_that_recorded(scenario, tmp_path):
    record(scenario(), tmp_path / "perf.data", "-a")
    text = sim.pmuctl(scenario(), "spe", "report", tmp_path / "perf.data").stdout
    assert "copy_page+0x0 ([kernel])" in text
    moved = {**scenario(), "files": {"proc/kallsyms": "ffff800007000000 T _text\nffff800008001000 T wrong\n"
                                                      "ffff800008002000 T _etext"}}
    assert "wrong" not in sim.pmuctl(moved, "spe", "report", tmp_path / "perf.data").stdout


def test_one_command_without_privileges(scenario, tmp_path):
    path = tmp_path / "perf.data"
    done = record(scenario({"privilege": "none", "paranoid": 2}, records=300, locked_kib=516 * CPUS), path,
                  command=["sh", "-c", "sleep 0.2; exit 7"], status=7)
    assert "user code only" in done.stderr
    assert perf_samples(path, "comm,ip,sym") == {f"workload {name}": 200
                                                 for name in ("chase", "fill", "decide")}
    assert [row["symbol"] for row in spe.report(path)["instructions"]] == ["chase", "fill", "decide"]


def test_filters_are_encoded_from_sysfs(scenario, tmp_path):
    path = tmp_path / "perf.data"
    record(scenario(), path, "-a", "--loads", "--events=L1D-refill,0x2", "--min-latency=100", "-c", "5000")
    attr = spe_attr(path)
    assert (attr["config"], attr["config1"], attr["config2"]) == (1 | 1 << 16 | 1 << 33, 0xA, 100)
    assert attr["period"] == 4864
    assert [row["symbol"] for row in spe.report(path)["instructions"]] == ["chase"]
    record(scenario(min_interval=0), path, "-a", "--stores", "--branches", "--no-jitter", "-c", "300", "-C",
           "1")
    assert (spe_attr(path)["config"], spe_attr(path)["period"]) == (1 | 1 << 32 | 1 << 34, 4096)
    assert {(row["cpu"], row["operation"]) for row in spe.samples(path)} == {(1, "store"), (1, "branch")}


@pytest.mark.parametrize("machine, flags, kib", [({}, [], 4096), ({"privilege": "perfmon"}, [], 4096),
                                                 ({"privilege": "none", "paranoid": 0}, [], 128),
                                                 ({}, ["--aux-size=256KiB"], 256)])
def test_ring_sizes(scenario, tmp_path, machine, flags, kib):
    """A host so fast that it fills the ring before the first drain shows the ring's size."""
    path = tmp_path / "perf.data"
    record(scenario({**machine, "cpus": 1}, operations_per_second=1e16, records=kib * 30), path, "-a", *flags)
    data = path.read_bytes()
    assert struct.unpack_from("<Q", data, data.index(struct.pack("<IHH", 71, 0, 48)) + 8)[0] == \
        pytest.approx(kib * 1024 - os.sysconf("SC_PAGESIZE"), abs=64)  # the kernel keeps the last page free


def test_recording_goes_on_after_truncation_and_a_fault(scenario, tmp_path):
    path = tmp_path / "perf.data"
    done = record(scenario(operations_per_second=1e10, records=2000, fault_after=70, collide_every=97), path,
                  "-a", "--aux-size=8k", command=["sh", "-c", WAIT_FOR_RECORDS, paths.pmuctl(), path, 3800])
    report = spe.report(path)
    assert 3800 <= report["records"] == perf_samples(path, "cpu").total() <= 4000
    assert report["truncated_spans"] > 10 and report["collision_spans"] > 10 and report["skipped_bytes"] == 0
    assert "samples were lost" in done.stderr and "collided" in done.stderr


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_recording_that_is_interrupted_opens(scenario, tmp_path, stop, status):
    path = tmp_path / "perf.data"
    with sim.Host(scenario(records=0, operations_per_second=1e7)) as host, \
            process.Process(paths.built("sim/pmuctl"), "spe", "record", "-o", path, "--aux-size=16k",
                            *host.flags,
                            f"--path.runtime={tmp_path}/run", env=host.env) as recorder:
        process.wait_until(lambda: path.exists() and path.stat().st_size > 200000)
        recorder.signal(stop)
        assert recorder.wait() == status, recorder.log
    samples = perf_samples(path, "ip,sym")
    assert samples["chase"] > 100 and samples.total() == spe.report(path)["records"]


@pytest.mark.parametrize("limit", [5000, 100000])
def test_a_full_disk_leaves_a_file_that_opens(scenario, tmp_path, limit):
    """A limit on file size fails writes as a full disk does, and needs no mount."""
    path = tmp_path / "perf.data"
    with sim.Host(scenario(records=0, context_packets=True,
                           operations=scenario()["spe"]["operations"][:2])) as host:
        with process.Process(paths.built("sim/pmuctl"), "spe", "record", "-o", path, *host.flags,
                             f"--path.runtime={tmp_path}/run", env=host.env,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                   (limit, limit))) as recorder:
            assert recorder.wait() == 1
            assert "cannot be written" in recorder.log
    samples = perf_samples(path, "ip,sym")
    report = spe.report(path)
    assert set(samples) == {"chase", "fill"} and samples.total() == report["records"] > limit / 400
    assert report["skipped_bytes"] == report["missing_bytes"] == 0
    assert report["sources"][0]["source"] == "dram"


@pytest.mark.parametrize("changes, flags, command, status, message", [
    ({}, [], "no-such-command", 127, "no such command"),
    ({"events": [{"at": 0, "spe": {"busy": True}}]}, [], "true", 1, "one user at a time"),
    ({}, ["--events=llc_miss"], "true", 1, "cannot filter"),
    ({}, ["--min-latency=5000"], "true", 1, "min_latency"),
    ({}, ["--cpus=9"], "true", 1, "none of the chosen CPUs"),
    ({"privilege": "none", "paranoid": 2}, ["-a"], "true", 1, "perf_event_paranoid"),
    ({"privilege": "none", "paranoid": 2}, ["--physical"], "true", 1, "CAP_PERFMON"),
    ({}, ["--events=nonsense"], "true", 2, "is not an SPE event"),
    ({}, ["--aux-size=4k"], "true", 2, "power of two"),
    ({}, ["--aux-size=3M"], "true", 2, "power of two"),
])
def test_a_recording_that_cannot_start_keeps_the_old_file(scenario, tmp_path, changes, flags, command, status,
                                                          message):
    path = tmp_path / "perf.data"
    path.write_text("old")
    assert message in record(scenario(changes), path, *flags, command=[command], status=status).stderr
    assert path.read_text() == "old"


def test_the_daemon_serves_spe_and_yields_to_a_recording(scenario, tmp_path):
    with sim.Daemon(scenario({"speed": 20}, operations_per_second=4e9), "--spe",
                    "--spe.cpu-budget=50%") as daemon:
        metrics = daemon.scrape_until(lambda got: got.value("pmu_spe_records_total") == 800)
        assert metrics.by("pmu_spe_loads_total", "source") == {"dram": 200 << 21, "l2": 200 << 21}
        assert metrics.value("pmu_spe_total_latency_cycles_sum", operation="store") == 9 * 200 << 21
        process.run("promtool", "check", "metrics", input=metrics.text)
        assert daemon.scrape(openmetrics=True).value("pmu_spe_cpus") == CPUS
        assert "one operation in 2097152 on 2 CPUs" in daemon.get("/").text
        documented = set(re.findall(r"pmu_spe_[a-z0-9_]+", (paths.ROOT / "docs/series.md").read_text()))
        served = set(re.findall(r"# TYPE (pmu_spe_\w+)", metrics.text))
        assert served <= documented and len(served) == 20

        with sim.Host(scenario()) as host, \
                process.Process(paths.built("sim/pmuctl"), "spe", "record", "-o", tmp_path / "perf.data",
                                *host.flags,
                                f"--path.runtime={daemon.runtime}", env=host.env) as recorder:
            recorder.wait_for_log("Ctrl-C")
            paused = daemon.scrape()
            assert paused.value("pmu_spe_cpus") == daemon.act()["mappings"] == 0
            assert not paused.has("pmu_spe_loads_total")
        daemon.scrape_until(lambda got: got.value("pmu_spe_cpus") == CPUS)


def test_without_spe_the_daemon_says_why_and_goes_on():
    with sim.Daemon({"preset": "n1", "cpus": 2}, "--spe") as daemon:
        metrics = daemon.scrape_until(lambda got: got.has("pmu_events_total"))
        assert metrics.value("pmu_spe_available") == 0
        assert daemon.log.count("modprobe arm_spe_pmu") == 1
        assert "modprobe arm_spe_pmu" in daemon.get("/").text


@pytest.mark.parametrize("flag", ["--spe.cpu-budget=1", "--spe.cpu-budget=0%", "--spe.events=x",
                                  "--spe.period=4294967296"])
def test_the_daemon_refuses_bad_flags(flag):
    process.run(paths.daemon(), "--spe", flag, status=2)
