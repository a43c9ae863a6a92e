"""Flags and files as people give them: read where they are clear, and refused by their cause where not."""
import gzip
import json
import os
import re
import resource
import signal
import stat
import subprocess

import pytest

from support import paths, process, sim, spe
from support.process import pmuctl

V2 = {"preset": "v2", "cpus": 8, "speed": 50}
SCRIPT = "app 7 1.000000: 1000 cycles: 400100 work+0x0 (/bin/app)\n"


def config(tmp_path, **metrics):
    path = tmp_path / "c.json"
    path.write_text(
        json.dumps({
            "version": 1, "extends": "auto",
            "metrics": {name: {"formula": formula}
                        for name, formula in metrics.items()}}))
    return path


def counted_cpus(*flags, scenario=V2):
    with sim.Daemon(scenario, *flags) as daemon:
        metrics = daemon.scrape_until(lambda metrics: metrics.has("pmu_cpu_events_total"))
        return sorted(int(cpu) for cpu in metrics.by("pmu_cpu_events_total", "cpu", event="cpu_cycles"))


@pytest.mark.parametrize("flags, cpus", [
    (["--cpus=0", "--cpus=1"], [0, 1]),
    (["--cpus=0-6:2"], [0, 2, 4, 6]),
    (["--cpus=all", "--log.level=info", "--spare-counters=AUTO", "--window=1min"], list(range(8))),
])
def test_lists_of_cpus(flags, cpus):
    assert counted_cpus(*flags) == cpus


def test_warning_is_a_log_level():
    assert "pmu-exporter" in process.run(paths.daemon(), "--log.level=warning", "--version").stdout


def test_a_flag_with_two_values_is_refused():
    assert "given twice" in pmuctl("plan", "--cpu=neoverse-n1", "--cpu=neoverse-v2", status=2).stderr
    assert "given twice" in process.run(paths.daemon(), "--slice=1s", "--slice=2s", status=2).stderr
    pmuctl("plan", "--cpu=neoverse-n1", "--cpu=neoverse-n1")


def test_verify_checks_every_core_that_is_named(tmp_path):
    path = config(tmp_path, mine="stall_slot / cpu_cycles")
    assert "stall_slot" not in pmuctl("config", "verify", "--cpu=neoverse-v2", path).stderr
    assert "stall_slot" in pmuctl("config", "verify", "--cpu=cortex-a53", "--cpu=neoverse-v2", path).stderr


@pytest.mark.parametrize("typed, name", [("graviton-4", "graviton4"), ("cobalt100", "cobalt-100"),
                                         ("NeoverseV2", "neoverse-v2")])
def test_hyphens_in_a_cores_name_do_not_matter(typed, name):
    assert pmuctl("plan", "--cpu", typed).stdout == pmuctl("plan", "--cpu", name).stdout


def test_bare_seconds_and_prefixed_numbers(tmp_path):
    done = pmuctl("heat", "record", "-d", "0.3", "--buffer", "1M", "-c", "1M", "-e", "cpu-clock", "--json",
                  "-o", tmp_path / "t", "--", "timeout", "1", "sh", "-c", "while :; do :; done", status=None)
    assert json.loads(done.stdout)["blocks"]


def test_a_long_chain_of_metrics_gives_a_screenful_of_errors(tmp_path):
    path = config(tmp_path, m0="cpu_cycles", **{f"m{i}": f"m{i - 1} + 1" for i in range(1, 5001)})
    assert len(pmuctl("config", "verify", path, status=1).stderr) < 20000


def test_an_output_never_replaces_an_input(tmp_path):
    path = config(tmp_path, mine="cpu_cycles")
    before = path.read_bytes()
    (tmp_path / "link.json").symlink_to(path)
    for output in path, tmp_path / "link.json":
        assert "also an input" in pmuctl("convert", "--to=own", path, "-o", output, status=1).stderr
        assert "also an input" in pmuctl("stat", "--pmu-config", path, "-o", output, "--", "true",
                                         status=1).stderr
    assert path.read_bytes() == before


def test_spe_record_keeps_the_recording_that_was_there(tmp_path):
    path = tmp_path / "perf.data"
    path.write_text("earlier")
    sim.pmuctl({**V2, "spe": {"operations": [{"pc": 4096, "type": spe.LOAD, "total": 9}]}},
               "spe", "record", "-a", "-o", path, "--", "sleep", "0.1")
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert path.read_bytes().startswith(b"PERFILE2") and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_limit_on_file_size_is_reported(tmp_path):
    done = pmuctl("convert", "--to=own", config(tmp_path, mine="cpu_cycles"), "-o", tmp_path / "out.json",
                  status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16)))
    assert "File too large" in done.stderr and not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("content, cause", [
    (gzip.compress(SCRIPT.encode()), "gzip"),
    (b"PERFILE2h" + bytes(200), "perf.data"),
    (SCRIPT.encode("utf-16-le"), "save it as UTF-8"),
], ids=["gzip", "perf.data", "UTF-16 without its mark"])
def test_what_is_not_text_is_named(tmp_path, content, cause):
    (tmp_path / "in").write_bytes(content)
    (tmp_path / "map").write_text("400100 10 work\n")
    assert cause in pmuctl("heat", "build", tmp_path / "in", tmp_path / "map", status=1).stderr
    assert cause in pmuctl("eval", tmp_path / "in", status=1).stderr
    assert cause in pmuctl("config", "verify", tmp_path / "in", status=1).stderr


def test_a_format_that_cannot_be_drawn_is_refused(tmp_path):
    trace = pmuctl("heat", "build", "-", input=SCRIPT).stdout
    assert ".html and .png" in pmuctl("heat", "view", "-", "-o", tmp_path / "x.svg", input=trace,
                                      status=2).stderr


def test_control_characters_in_names_are_escaped_everywhere(tmp_path):
    path = config(tmp_path, **{"a\u009bb\u202ec": "inst_retired / cpu_cycles"})
    counts = "2,,inst_retired,1,100.00,,\n1,,cpu_cycles,1,100.00,,\n"
    shown = [pmuctl(*words, "--cpu=neoverse-v2", *form, input=counts).stdout for form in ([], ["--json"])
             for words in (["list", "metrics", "--pmu-config", path], ["plan", path], ["eval", path, "-"])]
    with sim.Daemon(V2, "--pmu-config", path) as daemon:
        daemon.scrape_until(lambda metrics: metrics.has("pmu_metric_value"))
        shown += [daemon.get().text, daemon.get("/").text]
    assert not [text for text in shown if re.search("[\u009b\u202e]", text)]
    assert 'metric="a%C2%9Bb%E2%80%AEc"' in shown[-2]


def test_a_log_that_nobody_reads_stops_nothing(tmp_path):
    port = process.free_port()
    unread, log = os.pipe()
    os.set_blocking(log, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(log, bytes(4096))
    os.set_blocking(log, True)
    daemon = subprocess.Popen([paths.daemon(), f"--web.listen-address=127.0.0.1:{port}",
                               f"--path.runtime={tmp_path}"], stderr=log)

    def scrape():
        try:
            return process.fetch(port).text
        except ConnectionError:
            return None
    try:
        assert re.search(r"^pmu_exporter_log_lines_dropped_total [1-9]", process.wait_until(scrape), re.M)
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(20) == 0
    finally:
        daemon.kill()
        os.close(unread)
        os.close(log)
