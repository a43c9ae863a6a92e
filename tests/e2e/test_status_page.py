"""The status page in headless Chromium, on simulated hosts. Expected values are the scenarios' own."""
import contextlib
import json
import re

import pytest

from support import browser, process, sim

PROFILE = {"ghz": 2, "ipc": 0.7, "retiring": 0.12, "bad_speculation": 0.04, "frontend_bound": 0.08,
           "frontend_stall": 0.06, "backend_stall": 0.7, "memory_stall": 0.55, "kernel_share": 0.3,
           "l2_mpki": 17}
MARKUP = "<img src=x onerror=alert(1)></table><script>document.title='owned'</script>&amp;\"'"
SHARE_OF_PARENT = ("arguments[0].getBoundingClientRect().width / "
                   "arguments[0].parentNode.getBoundingClientRect().width")


@pytest.fixture(scope="module")
def page():
    with browser.Browser(1200, 1100) as opened:
        yield opened


@contextlib.contextmanager
def visit(page, scenario, *flags):
    with sim.Daemon({"workload": {"busy": PROFILE}, **scenario}, *flags) as daemon:
        process.wait_until(lambda: daemon.get("/-/ready").status == 200)
        page.open(daemon.url + "/")
        assert page.requests() == [daemon.url + "/"] and page.errors() == []
        yield daemon


def texts(page, selector):
    return page.evaluate("[...document.querySelectorAll(arguments[0])].map(item => item.textContent.trim())",
                         selector)


def reload_until(page, daemon, check):
    process.wait_until(lambda: page.open(daemon.url) or check(), lambda: page.find("body").text)


def test_bars_and_figures_match_the_simulated_work(page):
    with visit(page, {"preset": "v2"}, "--window=1s", "--slice=200ms") as daemon:
        reload_until(page, daemon, lambda: texts(page, ".figure")[1:] == ["2.00 GHz per CPU"])
        page.screenshot("status-v2")
    parts = page.find_all(".topdown span")
    drawn = [page.evaluate(SHARE_OF_PARENT, part) for part in parts]
    assert drawn == pytest.approx([0.12, 0.04, 0.08, 0.76], abs=0.003)
    assert texts(page, ".legend b") == ["12.0%", "4.0%", "8.0%", "76.0%"]
    assert len({part.value_of_css_property("background-color") for part in parts}) == 4

    rows = dict(zip(texts(page, ".metrics .name"), page.find_all(".metrics tr")))
    for name, share in {"kernel_cycles_ratio": 0.3, "frontend_stall_ratio": 0.06, "backend_stall_ratio": 0.7,
                        "backend_memory_stall_ratio": 0.55}.items():
        bar = page.evaluate("arguments[0].querySelector('.bar span')", rows[name])
        assert page.evaluate(SHARE_OF_PARENT, bar) == pytest.approx(share, abs=0.003)
        assert f" {100 * share:.1f}%" in rows[name].text
    assert texts(page, ".high .name") == ["backend_stall_ratio", "backend_memory_stall_ratio",
                                          "topdown_backend_bound_ratio", "l2_mpki"]
    assert texts(page, ".figure")[0] == "0.70 IPC"
    assert texts(page, ".verdict")[0].startswith("Memory-bound: 76% of slots")


def test_each_core_type_has_its_own_verdict(page):
    little_rests = {"preset": "big-little", "cpus": 2, "workload": {"busy": {"ghz": 0.01}},
                    "events": [{"at": 0, "cpu": 1, "workload": {"busy": PROFILE}}]}
    with visit(page, little_rests):
        assert texts(page, ".verdict b") == ["Idle:", "Data-cache-bound:"]
    assert not page.find_all(".topdown") and "topdown_retiring_ratio" in texts(page, ".name")


def test_no_pmu_and_a_pause_are_said_and_get_no_verdict(page):
    with visit(page, {"preset": "no-pmu"}):
        assert texts(page, ".notice b") == ["No hardware events:"] and not page.find_all(".verdict, .bar")
        assert "context_switches" in texts(page, ".name")
    with visit(page, {"preset": "v2"}) as daemon, daemon.paused():
        reload_until(page, daemon, lambda: texts(page, ".notice b") == ["Paused:"])
        assert not page.find_all(".verdict, .bar") and "in use" not in page.find("section").text


def test_an_offline_cpu_is_not_listed_and_names_stay_whole_on_a_phone(page):
    with visit(page, {"preset": "v2", "cpus": 4}, "--metric-sets=all") as daemon:
        assert "CPUs 0-3 " in page.find("section").text and "counters in use" in page.find("section").text
        daemon.act(offline=2)
        reload_until(page, daemon, lambda: "CPUs 0-1,3 " in page.find("section").text)
        page.resize(340, 800)
        broken = page.evaluate("""[...document.querySelectorAll(".name")].filter((name) => {
            const range = document.createRange();
            range.selectNodeContents(name);
            return range.getClientRects().length > 1;
        }).map((name) => name.textContent)""")
        width = page.evaluate("document.documentElement.scrollWidth")
        page.resize(1200, 1100)
    assert broken == [] and width <= 340


def test_the_kernels_events_follow_the_load(page):
    def switches():
        return dict(zip(texts(page, ".name"), texts(page, ".value")))["context_switches"]

    with visit(page, {"speed": 50}) as daemon:
        reload_until(page, daemon, lambda: switches().isdigit() and int(switches()) > 0)
        daemon.act(workload={"busy": {"ghz": 0}})
        reload_until(page, daemon, lambda: switches() == "0" and texts(page, ".verdict b") == ["Idle:"])


def test_system_pmus_are_folded_and_their_absence_is_explained(page):
    with visit(page, {"uncore": {"families": ["cmn-700", "yitian"], "hit_ratio": 0.6}}, "--uncore"):
        assert len(page.find_all(".verdict")) == 1 and len(page.find_all(".system:not([open])")) > 2
        mesh = next(item for item in page.find_all(".system") if item.text == "arm_cmn_0")
        mesh.click()
        assert re.search(r"system_cache_hit_ratio\s+60.0%", mesh.text)
    with visit(page, {}, "--uncore"):
        assert texts(page, ".notice b") == ["System PMUs:"]


def test_users_text_stays_text_and_fits_a_phone(page, tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"version": 1, "name": MARKUP, "extends": "auto", "metrics": {
        MARKUP: {"formula": "inst_retired / cpu_cycles", "help": MARKUP + "w" * 200}}}))
    path = "/\"><b>metrics"
    with visit(page, {"product": MARKUP}, f"--pmu-config={config}", f"--web.telemetry-path={path}"):
        assert texts(page, ".platform") == [MARKUP] and MARKUP in texts(page, ".name")
        assert MARKUP + "w" * 200 in texts(page, ".help") and f"table {MARKUP}" in page.find("section").text
        assert not page.find_all("img, script, nav b") and page.driver.title == "pmu-exporter"
        page.resize(360, 800)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.resize(1200, 1100)
        page.find("nav a").click()
        process.wait_until(lambda: "pmu_ipc{" in page.driver.page_source)
