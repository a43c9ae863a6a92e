"""pmuctl report: its findings, and its page in Chromium."""
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from support import browser, process
from support.fleet import HEALTHY, MEMORY_BOUND
from support.runs import record, report

HOSTILE = "<img src=x onerror=alert(1)><!--<script>&amp;"
IDLE = {"busy": {"ghz": 0.05}}
READ_TABLE = """[...[...document.querySelectorAll('table')]
    .find((table) => table.caption.textContent.startsWith(arguments[0])).rows]
    .map((row) => [...row.cells].map((cell) => cell.textContent))"""


def kinds(run):
    return {finding["kind"]: finding for finding in run["findings"]}


def test_a_steady_run_has_only_its_bottleneck(tmp_path):
    work = {"rhythm": "bursty", "busy": MEMORY_BOUND, "rest": HEALTHY, "busy_seconds": 1, "rest_seconds": 0.3}
    run, = report(record(tmp_path / "a", 120, workload=work))["runs"]
    assert [finding["title"] for finding in run["findings"]] == ["Memory-bound"]


def test_one_hot_cpu(tmp_path):
    run, = report(record(tmp_path / "a", workload=IDLE,
                         events=[{"at": 0, "cpu": 2, "workload": {"busy": HEALTHY}}]))["runs"]
    evidence = kinds(run)["hot-cpu"]["evidence"]
    assert evidence == "CPU 2 runs 2.50 billion cycles a second, and the median CPU 0.05"


def test_a_change_of_phase(tmp_path):
    run, = report(record(tmp_path / "a", 120, workload={"busy": HEALTHY},
                         events=[{"at": 70, "workload": {"busy": MEMORY_BOUND}}]))["runs"]
    at, *values = map(float, re.fullmatch(r"at (\d+) s, IPC goes from (\S+) to (\S+), and llc_read_mpki from "
                                          r"(\S+) to (\S+)",
                                          kinds(run)["phase-change"]["evidence"]).groups())
    assert 55 <= at <= 71 and values == pytest.approx([2.4, 0.4, 1.5, 15], rel=0.1)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "c.json").write_text(json.dumps({"version": 1, "extends": "auto", "metrics": {
        "cpi": {"formula": "cpu_cycles / inst_retired", "help": f"</script>{HOSTILE}"}}}))
    flags = "--cgroups=/*", f"--pmu-config={folder}/c.json", "--metric-sets=default", "--metrics=cpi"
    bursts = {"rhythm": "bursty", "busy": HEALTHY, "rest": MEMORY_BOUND, "busy_seconds": 2,
              "rest_seconds": 0.5}
    files = [record(folder / "before.pmu", 60, *flags, workload=bursts),
             record(folder / f"after {HOSTILE}", 60, *flags, cpus=8,
                    cgroups={"groups": [{"path": f"/{HOSTILE}", "cpus": "0-5", "busy": MEMORY_BOUND}]})]
    process.pmuctl("report", *files, "-o", folder / "report.html")
    with browser.Browser() as page:
        page.open(folder / "report.html")
        yield page, report(*files)
        assert page.errors() == []


def number(text):
    digits, unit = re.match(r"([-+]?[\d,.]+)([kMGT%]?)", text).groups()
    return float(digits.replace(",", "")) * {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "%": 0.01}[unit]


@pytest.mark.parametrize("kind, caption", [("metrics", "Metrics"), ("events", "Events a second")])
def test_the_pages_numbers_equal_the_json(shown, kind, caption):
    page, data = shown
    _, *rows = page.evaluate(READ_TABLE, caption)
    assert [row[0] for row in rows] == list(data["runs"][0][kind])
    for name, a, b, change, interval, verdict in rows:
        compared = data["comparisons"][0][kind][name]
        assert [number(a), number(b)] == pytest.approx([run[kind][name]["value"] for run in data["runs"]],
                                                       rel=5e-4)
        assert [number(text) for text in (change, *interval.split(" to "))] == \
            pytest.approx([compared[key] for key in ("change", "low", "high")], abs=5.1e-4)
        assert verdict == compared["verdict"]


def test_findings_come_first_and_names_stay_text(shown):
    page, data = shown
    page.screenshot("report")
    assert page.find("main > :not(noscript) h2").text == "Findings"
    text = page.evaluate("document.body.innerText")
    assert data["comparisons"][0]["summary"] in text and "cpus is 4 in A and 8 in B" in text
    assert f"</script>{HOSTILE}" in text and page.find_all("img") == []
    name, cycles, ipc = page.evaluate(READ_TABLE, "The busiest cgroups")[1][:3]
    assert (name, number(cycles), ipc) == (f"/{HOSTILE}", pytest.approx(6 * 2.5e9, rel=0.01), "0.4")
    assert page.requests() == [page.driver.current_url]


def test_a_chart_has_its_band_and_is_read_by_keyboard(shown):
    page, data = shown
    first = data["runs"][0]["metrics"]["l2_mpki"]
    canvas = page.find("[data-title=l2_mpki] canvas")
    line, low, high, *_ = page.evaluate("Chart.getChart(arguments[0]).data.datasets.map((set) => "
                                        "set.data.map((point) => point.y))", canvas)
    assert line == first["values"] and [(top - bottom) / 2 for bottom,
                                        top in zip(low, high)] == pytest.approx(first["margins"], abs=1e-9)
    page.find("nav a").send_keys("")
    for _ in range(40):
        if page.driver.switch_to.active_element != canvas:
            page.driver.switch_to.active_element.send_keys(Keys.TAB)
    page.driver.switch_to.active_element.send_keys(Keys.END, Keys.HOME)
    shown = page.find("[data-title=l2_mpki] output").text.partition("before.pmu ")[2]
    assert number(shown) == pytest.approx(first["values"][0], rel=5e-4)


def test_dark_mode_and_a_phones_width(shown):
    page, _ = shown
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    page.resize(375, 800)
    ink = "Chart.getChart(document.querySelector('canvas')).options.scales.y.ticks.color"
    process.wait_until(lambda: page.evaluate(ink) == "#9aa4b2", "dark charts")
    process.wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 375,
                       "no sideways scrolling")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(23, 27, 34)"
    page.screenshot("report-phone")
