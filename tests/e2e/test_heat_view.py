"""The page, in headless Chromium, and the picture."""
import json
import os
import random

import pytest
from PIL import Image
from selenium.webdriver.common.keys import Keys

from support import browser, heat, process

HOSTILE = "</script><b>"
MS = 1_000_000

# Over 4 s, a sample a millisecond: first for 1 s, then second for 3 s, beside a little of the hostile one.
BLOCKS = [(0x401000, 0x100, "first"), (0x7f0000001000, 0x300, "second"), (0xffffffff81000001, 0x40, HOSTILE),
          (0x7f0000001200, 0x200, "<!--<script> & \"overlap\"")]
SAMPLES = [(MS, 0 if i < 1000 else 2 if i % 10 == 0 else 3 if i % 10 == 1 else 1, 5) for i in range(4000)]


def view(folder, text, name, *flags):
    (folder / "trace").write_text(text)
    process.pmuctl("heat", "view", folder / "trace", "-o", folder / name, *flags)
    return folder / name


@pytest.fixture(scope="module")
def chromium():
    with browser.Browser() as running:
        yield running


@pytest.fixture
def page(chromium, tmp_path):
    chromium.open(view(tmp_path, heat.trace_text(BLOCKS, SAMPLES, source=HOSTILE), "heat.html"))
    yield chromium
    assert chromium.errors() == []


def at(page, seconds, name, part=0.5):
    """The window's coordinates of a time, part of the way down a band."""
    return page.evaluate("""((time, name, part) => {
        const { plot, view, trace } = viewer, corner = plot.canvas.getBoundingClientRect();
        const { index } = trace.bands.find((band) => band.name === name);
        const place = trace.tops[index] + part * (trace.bottoms[index] - trace.tops[index]);
        return [corner.left + plot.x(view, time), corner.top + plot.y(view, place)];
    })(...arguments)""", seconds * 1e9, name, part)


def settled(page):
    process.wait_until(lambda: page.evaluate("viewer.plot.grid.view === viewer.view && !viewer.frame"))
    return page.evaluate("viewer.view")


def ranking(page):
    settled(page)
    cells = [cell.text for cell in page.find_all("#ranking div")]
    return list(zip(cells[::2], cells[1::2]))


def colour_at(page, point):
    return Image.open(page.screenshot("heat-probe")).convert("RGB").getpixel(tuple(map(round, point)))


def is_hot(colour):
    return max(colour) > 100


def test_it_loads_alone_and_names_stay_text(page):
    assert ranking(page) == [("second", "60.0%"), ("first", "25.0%"),
                             (BLOCKS[3][2], "7.5%"), (HOSTILE, "7.5%")]
    assert page.find("h1").text == HOSTILE and HOSTILE in page.driver.title
    assert page.find_all("b:not(#low, #high)") == []
    assert page.requests() == [page.driver.current_url]
    page.screenshot("heat-whole")


def test_bands_are_painted_when_they_ran(page):
    places = [(0.55, "first"), (2.55, "first"), (0.55, "second"), (2.55, "second")]
    assert [is_hot(colour_at(page, at(page, *place))) for place in places] == [True, False, False, True]


def test_hover(page):
    page.mouse("mouseMoved", *at(page, 0.5, "first"))
    text = page.find("#tooltip").text
    assert text.startswith("first\n") and "100.0% of that time" in text and "25.0% of the whole trace" in text
    assert "at 0x4010" in text and " ms to 5" in text
    page.mouse("mouseMoved", *at(page, 2, HOSTILE))
    assert page.find("#tooltip").text.startswith(f"{HOSTILE}\nat 0xffffffff810000")
    assert page.find_all("#tooltip b") == []
    page.screenshot("heat-hover")


def test_zoom_and_pan_on_both_axes(page):
    whole, point = settled(page), at(page, 2, "second")
    page.mouse("mouseWheel", *point, deltaX=0, deltaY=-300)
    process.wait_until(lambda: settled(page)["left"] > 0)
    assert settled(page)["right"] < whole["right"] and settled(page)["bottom"] == 1
    page.mouse("mouseWheel", *point, shift=True, deltaX=0, deltaY=-300)
    process.wait_until(lambda: settled(page)["top"] > 0)
    assert at(page, 2, "second") == pytest.approx(point, abs=1.5)

    target = [point[0] + 60, point[1] - 40]
    page.drag(point, target, shift=True)
    assert at(page, 2, "second") == pytest.approx(target, abs=1.5)
    settled(page)
    page.find("#reset").click()
    assert settled(page) == whole


def test_a_selection_ranks_its_part_of_each_block(page):
    # All of first for 0.5 s, and the upper half of second, which has 80% of the time, for 1 s.
    page.drag(at(page, 0.5, "first", 0.001), at(page, 2, "second", 0.5))
    shares = {name: float(share[:-1]) for name, share in ranking(page)}
    assert shares == pytest.approx({"first": 100 * 0.5 / 0.9, "second": 100 * 0.4 / 0.9}, abs=1)
    assert page.find("#scope").text == "Hottest in the selection"
    page.screenshot("heat-selection")
    page.find("#zoom-selection").click()
    assert (settled(page)["left"], settled(page)["right"]) == pytest.approx((0.5e9, 2e9), rel=0.02)


def test_search_keys_and_colour_scale(page):
    point = at(page, 2.55, HOSTILE)
    logarithmic = colour_at(page, point)
    page.find("#scale label:last-of-type").click()
    assert colour_at(page, point)[1] < logarithmic[1]
    page.find("#map").send_keys("+")
    assert settled(page)["left"] == pytest.approx(1e9, rel=0.01)
    page.find("#map").send_keys("0")
    page.find("#find").send_keys("FIRS")
    assert ranking(page) == [("first", "25.0%")]
    assert not is_hot(colour_at(page, at(page, 2.55, "second")))


PHASES = [(0x1000 * (i + 1), 0x100, f"phase_{i}") for i in range(8)]


@pytest.fixture
def phases(chromium, tmp_path):
    """Eight functions that run for half a second each."""
    chromium.open(view(tmp_path, heat.trace_text(PHASES, [(MS, i // 500, 1) for i in range(4000)]),
                       "heat.html"))
    yield chromium
    chromium.resize(1400, 900)
    assert chromium.errors() == []


def press(page, *keys):
    for key in keys:
        page.driver.switch_to.active_element.send_keys(key)
        settled(page)


def go_to(page, text):
    page.find("#find").clear()
    page.find("#find").send_keys(text)
    page.find("#ranking tr").click()
    settled(page)


def test_a_function_that_was_compiled_twice_is_one_in_the_page_and_in_json(chromium, tmp_path):
    blocks = [(0x1000, 0x80, "JS:*twice"), (0x2000, 0x80, "JS:*once"), (0x9000, 0x80, "JS:*twice")]
    chromium.open(view(tmp_path, heat.trace_text(blocks, [(MS, 0, 29), (MS, 1, 40), (MS, 2, 31)]),
                       "heat.html"))
    first, second = json.loads(process.pmuctl("heat", "view", tmp_path / "trace", "--json").stdout)["blocks"]
    assert ranking(chromium) == [("JS:*twice", "60.0%"), ("JS:*once", "40.0%")]
    assert [(one["name"], one["share"]) for one in (first, second)] == [("JS:*twice", 0.6), ("JS:*once", 0.4)]
    assert [(copy["address"], copy["weight"]) for copy in first["copies"]] == [("0x9000", 31), ("0x1000", 29)]


def test_plus_zooms_into_the_function_that_was_picked(phases):
    go_to(phases, "phase_7")
    press(phases, "+", "+", "+")
    assert 3.4e9 < settled(phases)["left"] < 3.6e9
    assert is_hot(colour_at(phases, at(phases, 3.75, "phase_7")))


@pytest.mark.parametrize("text", ["phase_6", "0x7010", "70FF"])
def test_a_search_finds_what_is_out_of_view(phases, text):
    go_to(phases, "phase_0")
    press(phases, "+", "+")
    go_to(phases, text)
    assert ranking(phases) == [("phase_6", "12.5%")]
    assert is_hot(colour_at(phases, at(phases, 3.25, "phase_6")))


def test_a_stroke_that_strays_a_little_selects_time(phases):
    x, y = at(phases, 1.01, "phase_0")
    phases.drag((x, y), (x + 400, y + 6))
    assert (phases.evaluate("viewer.selection.top"), phases.evaluate("viewer.selection.bottom")) == (0, 1)
    assert {name for name, _ in ranking(phases)} == {"phase_2", "phase_3", "phase_4", "phase_5"}


@pytest.mark.parametrize("key", [Keys.ENTER, Keys.DOWN, Keys.ESCAPE])
def test_keys_lead_out_of_the_search_box(phases, key):
    phases.find("#map").send_keys("/")
    press(phases, "phase_3", key)
    assert (settled(phases)["top"] > 0) == (key == Keys.ENTER)
    assert phases.evaluate("viewer.marked") == [3] * (key == Keys.DOWN)
    press(phases, "0")
    assert phases.find("#find").get_attribute("value") == "" and len(ranking(phases)) == 8


def test_keys_are_listed_and_select_time(phases):
    assert {"+", "/", "0", "Esc", "→"} <= {key.text for key in phases.find_all("kbd")}
    phases.find("#map").send_keys(Keys.SHIFT, Keys.RIGHT, Keys.RIGHT)
    assert ranking(phases) == [("phase_0", "100.0%")]
    press(phases, *[Keys.RIGHT] * 5)
    assert ranking(phases) == [("phase_2", "100.0%")]


def test_show_all_ends_a_selection_and_a_search(phases):
    phases.drag(at(phases, 0.1, "phase_0"), at(phases, 0.9, "phase_0"))
    for limit in (lambda: None, lambda: phases.find("#find").send_keys("phase_1")):
        limit()
        assert len(ranking(phases)) < 3
        phases.find("#reset").click()
        assert len(ranking(phases)) == 8


def test_a_share_stays_when_one_goes_to_its_symbol(phases):
    phases.find_all("#ranking tr")[3].click()
    assert dict(ranking(phases))["phase_3"] == "12.5%" and len(ranking(phases)) < 5
    assert phases.find("#share-of").text == "Of this time"


@pytest.mark.parametrize("width", [320, 375, 860])
def test_the_legend_and_the_hints_are_whole(phases, width):
    phases.resize(width, 800)
    settled(phases)
    assert phases.evaluate("""[...document.querySelectorAll("footer span, footer b")].filter((item) => {
        const own = item.getBoundingClientRect();
        const room = document.querySelector("footer").getBoundingClientRect();
        return !own.width || own.left < room.left || own.right > room.right || own.bottom > room.bottom ||
            item.scrollWidth > item.clientWidth + 1;
    }).map((item) => item.textContent)""") == []
    assert phases.evaluate("document.documentElement.scrollWidth") <= width
    phases.screenshot(f"heat-{width}")


def test_a_pinch_zooms(phases):
    x, y = at(phases, 2, "phase_4")
    for kind, gaps in (("Start", [-50]), ("Start", [-50, 50]), ("Move", [-75, 75]), ("Move", [-100, 100]),
                       ("End", [])):
        points = [{"x": x + gap, "y": y, "id": finger} for finger, gap in enumerate(gaps)]
        phases.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                      {"type": f"touch{kind}", "touchPoints": points})
    process.wait_until(lambda: settled(phases)["right"] - settled(phases)["left"] == pytest.approx(2e9,
                                                                                                   rel=0.02))
    assert phases.evaluate("viewer.selection") is None


def test_overloads_are_told_apart(chromium, tmp_path):
    labels = {"engine::physics::World::step(double)": "World::step(double)",
              "engine::physics::World::step(std::vector<int>)": "World::step(...int>)",
              "engine::physics::World::step(std::vector<long>)": "World::step(...long>)",
              "engine::physics::World::draw(Canvas&)": "World::draw",
              "engine::old_renderer::Scene::draw()": "old_renderer::Scene::draw()",
              "engine::new_renderer::Scene::draw()": "new_renderer::Scene::draw()"}
    blocks = [(0x1000 * i, 0x80, name) for i, name in enumerate(labels)]
    chromium.open(view(tmp_path, heat.trace_text(blocks, [(MS, i, 9 - i) for i in range(6)]), "heat.html"))
    assert [label for label, _ in ranking(chromium)] == list(labels.values())


@pytest.mark.parametrize("rows", ["heat", "size"])
def test_the_total_is_the_same_at_every_zoom(chromium, tmp_path, rows):
    generator = random.Random(2)
    blocks = [(generator.getrandbits(16), generator.choice([0, 4, 100, 5000]), f"f{i}") for i in range(200)]
    samples = [(generator.randrange(3) * 500, generator.randrange(200), generator.randrange(1 << 36))
               for _ in range(5000)]
    chromium.open(view(tmp_path, heat.trace_text(blocks, samples), "heat.html", "--rows", rows))
    for tiles in (1, 2, 7, 25):
        total = chromium.evaluate("""((n) => {
            let total = 0;
            const end = viewer.trace.whole.right;
            for (let x = 0; x < n; x++) for (let y = 0; y < n; y++) {
                const tile = { left: end * x / n, right: end * (x + 1) / n, top: y / n, bottom: (y + 1) / n };
                total += viewer.trace.bin(tile, 97, 61).cells.reduce((a, b) => a + b);
            }
            return total;
        })(arguments[0])""", tiles)
        assert total == pytest.approx(sum(weight for _, _, weight in samples), rel=1e-9)


def test_one_sample_in_a_small_window(chromium, tmp_path):
    chromium.resize(420, 800)
    chromium.open(view(tmp_path, heat.trace_text(BLOCKS, [(0, 1, 1)]), "heat.html"))
    chromium.find("#zoom-in").click()
    assert ranking(chromium) == [("second", "50.0%")] and chromium.errors() == []
    assert chromium.evaluate("document.documentElement.scrollWidth") <= 420
    chromium.screenshot("heat-small")
    chromium.resize(1400, 900)


def test_five_million_samples(chromium, tmp_path):
    """tests/bench/bench_heat.py measures how smoothly."""
    blocks = [(0x1000 * i, 0x80, f"f{i}") for i in range(1000)]
    text = heat.trace_text(blocks, []).replace("M jit 0", "M jit 5000000")
    chromium.open(view(tmp_path, text + "".join(f"S 1000 {i} 3\n" for i in range(1000)) * 5000, "heat.html"))
    assert chromium.evaluate("viewer.plot.grid.weight") == pytest.approx(15e6)
    chromium.find("#zoom-in").click()
    settled(chromium)
    assert chromium.evaluate("viewer.plot.grid.weight") == pytest.approx(15e6 / 4, rel=1e-3)
    assert chromium.errors() == []


def test_the_picture_spreads_weight_over_each_block(tmp_path):
    blocks = [(0x1000, 0x100, "first"), (0x7f0000000000, 0x300, "second")]
    samples = [(MS, i // 16000, 1) for i in range(32000)]
    text = heat.trace_text(blocks, samples)
    picture = Image.open(view(tmp_path, text, "heat.PNG", "--rows=size", "--scale=linear"))

    def colour(across, down):
        return picture.getpixel((400 + int(1000 * across), 76 + int(744 * down)))

    assert [is_hot(colour(x, y)) for x in (0.45, 0.55) for y in (0.23, 0.27)] == [True, False, False, True]
    assert colour(0.2, 0.01) == colour(0.2, 0.24) == (0xfd, 0xe7, 0x25)
    # Three times the size, so a third of the way up the scale.
    assert colour(0.7, 0.26) == colour(0.7, 0.99) == pytest.approx((0x28, 0x7c, 0x8d), abs=1)


def test_json_ranks_the_blocks():
    done = process.pmuctl("heat", "view", "-", "--json", input=heat.trace_text(BLOCKS, SAMPLES))
    summary = json.loads(done.stdout)
    assert (summary["samples"], summary["weight"], summary["seconds"]) == (4000, 20000, 3.999)
    assert summary["blocks"][1] == {"name": "first", "module": None, "address": "0x401000", "size": 256,
                                    "samples": 1000, "weight": 5000, "share": 0.25, "first_seconds": 0,
                                    "last_seconds": 0.999}


def test_aliases_are_one_row():
    text = "MINICASTHEAT 1\nM label_base 8C000000\nB 0 10 4\nB 1 90 4\nB 2 10 4\nS 0 0 2\nS 5 1 3\nS 5 2 2\n"
    blocks = json.loads(process.pmuctl("heat", "view", "-", "--json", input=text).stdout)["blocks"]
    assert [(block["address"], block["weight"]) for block in blocks] == [("0x8c000010", 4), ("0x8c000090", 3)]


@pytest.mark.parametrize("name", ["heat.html", "heat.png"])
@pytest.mark.parametrize("damage, message", [
    (lambda text: text[:text.rindex(" ")], "cut short"),
    (lambda text: text[:text.rindex("S")], "cut short: it holds 3999 of its 4000"),
    (lambda text: "", "empty"),
    (lambda text: "1.0: 401000\n", "is not a heat trace"),
    (lambda text: text.replace("HEAT 1", "HEAT 2"), "only version 1"),
    (lambda text: text + "S 1 4 1\n", "trace:4012: no B line"),
    (lambda text: text + "S 1 x 1\n", "trace:4012: a sample must read"),
])
def test_a_damaged_trace_is_named_and_nothing_is_written(tmp_path, name, damage, message):
    (tmp_path / "trace").write_text(damage(heat.trace_text(BLOCKS, SAMPLES)))
    done = process.pmuctl("heat", "view", tmp_path / "trace", "-o", tmp_path / name, status=1)
    assert message in done.stderr
    assert os.listdir(tmp_path) == ["trace"]
