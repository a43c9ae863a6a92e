"""`profile report` on files that the tests write themselves, its flame graph, and branches for BOLT."""
import gzip
import re

import pytest
from selenium.webdriver.common.keys import Keys

from support import browser, process, profiles, spe

STACKS = [(["main", "parse", "copy"], 30), (["main", "walk", "walk", "copy"], 20), (["main", "walk"], 40),
          (["main"], 10)]
HOSTILE = ["</script><img src=x onerror=alert(1)>", "a;b\nc \x1b[2J", "\udcff&amp;<!--"]


@pytest.fixture
def file(tmp_path):
    return profiles.write(tmp_path / "a.pb.gz", STACKS)


def test_self_and_total_count_recursion_once(file):
    functions = profiles.report(file)["functions"]
    assert [(name, one["self"], one["total"]) for name, one in functions.items()] == [
        ("copy", 50, 50), ("walk", 40, 60), ("main", 10, 100), ("parse", 0, 30)]
    assert list(profiles.report(file, "--sort=total", "--top=2")["functions"]) == ["main", "walk"]
    assert profiles.folded(file) == {tuple(names): value for names, value in STACKS}
    assert " 40.0%   60.0%  walk" in process.pmuctl("profile", "report", file).stdout


def test_a_file_without_gzip(file):
    wanted = profiles.report(file)
    file.write_bytes(gzip.decompress(file.read_bytes()))
    assert profiles.report(file) == wanted


def test_a_difference_allows_for_the_lengths(file, tmp_path):
    """The baseline is three times as long, and has a function that is now gone."""
    stacks = [(names, 3 * value) for names, value in STACKS[1:]] + [(["main", "gone"], 30)]
    before = profiles.write(tmp_path / "before", stacks, seconds=30)
    changes = {name: one["self_change"] for name,
               one in profiles.report(file, "--against", before)["functions"].items()}
    assert list(changes)[:2] == ["copy", "gone"]
    assert changes == pytest.approx({"copy": 30 / 80, "gone": -10 / 80, "walk": 0, "main": 0, "parse": 0})
    assert "main;gone 10 0\n" in process.pmuctl("profile", "report", "--folded", file, "--against",
                                                before).stdout


def test_a_ranking_by_totals_shows_their_change(file, tmp_path):
    before = profiles.write(tmp_path / "before", [(["main", "walk", "copy"], 50), (["main", "walk"], 50)])
    assert " -40.0%   40.0%   60.0%  walk" in process.pmuctl("profile", "report", file, "--against", before,
                                                             "--sort=total").stdout


@pytest.mark.parametrize("kind, unit, changes", [("inuse_space", "bytes", {"leak": 2, "steady": 0}),
                                                 ("cpu", "nanoseconds", {"leak": 8 / 15, "steady": -8 / 15})])
def test_without_lengths_only_times_are_scaled(tmp_path, kind, unit, changes):
    before, now = (profiles.write(tmp_path / str(leak), [(["steady"], 40), (["leak"], leak)], 0, unit, kind)
                   for leak in (10, 110))
    functions = profiles.report(now, "--against", before)["functions"]
    assert {name: one["self_change"] for name, one in functions.items()} == pytest.approx(changes)


@pytest.fixture
def folder(tmp_path):
    """`lookup` of shop/web doubles at 22:10."""
    web = {"namespace": "shop", "workload": "web", "pod": "web-1", "cgroup": "/pods/web/app"}
    other = {"namespace": "shop", "workload": "web2", "pod": "web2-1", "cgroup": "/pods/web2/app"}
    for minute in range(20):
        profiles.write(tmp_path / f"20261230T22{minute:02}00Z-60s.pb.gz", [
            (["lookup"], 10 if minute < 10 else 20, web), (["render"], 30, web),
            (["hog"], 50 * minute, other)], 60)
    return tmp_path


@pytest.mark.parametrize("choice", ["--workload=shop/web", "--pod=shop/web-1", "--cgroup=/pods/web",
                                    "--cgroup=pods/web/"])
def test_looking_back_at_one_workload(folder, choice):
    report = profiles.report(folder, "--at=2026-12-30T22:15:00Z", "--against=2026-12-30T22:02:00Z", choice)
    assert {name: one["self_change"] for name, one in report["functions"].items()} == {"lookup": 0.25,
                                                                                       "render": 0}
    assert (report["seconds"], report["baseline"]["seconds"]) == (300, 120)


@pytest.mark.parametrize("window, minutes", [("5m", 5), ("10s", 1)])
def test_a_window_holds_nothing_from_after_its_end(folder, window, minutes):
    report = profiles.report(folder, "--at=2026-12-30T22:10:30Z", "--window", window, "--pod=shop/web-1")
    assert (report["seconds"], report["functions"]["lookup"]["self"]) == (60 * minutes, 10 * minutes)


def test_a_folder_gives_its_newest_minutes_even_with_a_damaged_one(folder):
    (folder / "20261230T221900Z-60s.pb.gz").write_bytes(b"")
    report = profiles.report(folder)
    assert report["functions"]["hog"]["self"] == 50 * (15 + 16 + 17 + 18)
    assert "T221900Z" in report["notes"][0]


@pytest.mark.parametrize("flag, message", [
    ("--at=2020-01-01 10:00", "Its profiles run from 2026-12-3"), ("--at=teatime", "is not a time such as"),
    ("--against=teatime", "neither a file nor a time"), ("--pod=web-1", "NAMESPACE/NAME"),
    ("--event=cycles", "has no cycles, only cpu")])
def test_a_wrong_choice(folder, flag, message):
    assert message in process.pmuctl("profile", "report", folder, flag, status=1).stderr


@pytest.mark.parametrize("content, message", [
    (profiles.pprof(STACKS)[:-12], "cut short"), (b"PERFILE2" + bytes(96), "is a perf.data"),
    (b"main;walk 3\n", "not a pprof profile"), (b"", "not a pprof profile"),
    (profiles.pprof([]), "no samples"),
    (profiles.pprof([(["a"], -1)]), "below 0"), (gzip.compress(bytes(257 << 20), 1), "too large"),
    (gzip.decompress(profiles.pprof(STACKS)) + profiles.message((2, profiles.message((1, 4), (2, 1)))),
     "not defined"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_is_named_with_its_fault(file, content, message):
    file.write_bytes(content)
    assert re.search(f"{file}: .*{message}", process.pmuctl("profile", "report", file, status=1).stderr)


def test_the_output_cannot_replace_the_profile(file):
    assert "also an input" in process.pmuctl("profile", "report", file, "-o", file, status=1).stderr


def test_names_stay_text_in_a_terminal(tmp_path):
    file = profiles.write(tmp_path / "p", [(HOSTILE, 1)])
    assert "\x1b" not in process.pmuctl("profile", "report", file).stdout
    assert [len(stack) for stack in profiles.folded(file)] == [3]


@pytest.fixture(scope="module")
def page():
    with browser.Browser() as chromium:
        yield chromium


def draw(page, file, *flags):
    process.pmuctl("profile", "report", file, *flags, "-o", file.with_suffix(".html"))
    page.open(file.with_suffix(".html"))


def widths(page):
    """The boxes, with their share of the page in percent."""
    return sorted(map(tuple, page.evaluate("""[...flames.children].map((box) =>
        [box.textContent, Math.round(100 * box.offsetWidth / flames.clientWidth)])""")))


def test_the_flame_graph_searches_and_zooms(page, file):
    draw(page, file)
    whole = [("all", 100), ("copy", 20), ("copy", 30), ("main", 100), ("parse", 30), ("walk", 20),
             ("walk", 60)]
    assert widths(page) == whole
    page.find("body").send_keys("/")
    page.driver.switch_to.active_element.send_keys("WAL")
    assert page.find("#matched").text == "60.0% matches" and len(page.find_all(".match")) == 2
    page.find("#search").send_keys(Keys.ENTER)
    assert widths(page) == [("all", 100), ("copy", 33), ("main", 100), ("walk", 33), ("walk", 100)]
    for key in (Keys.DOWN, Keys.DOWN):
        page.driver.switch_to.active_element.send_keys(key)
    assert re.fullmatch("20.0%, .*: copy", page.find("#detail").text)
    page.driver.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert widths(page) == whole and not page.find_all(".match")
    page.find("[title$=parse]").click()
    assert widths(page) == [("all", 100), ("copy", 100), ("main", 100), ("parse", 100)]
    assert page.errors() == [] and page.requests() == [page.driver.current_url]


def test_what_has_grown_is_red_and_what_has_shrunk_is_blue(page, file, tmp_path):
    draw(page, file, "--against",
         profiles.write(tmp_path / "b", [(["main", "parse"], 10), (["main", "walk"], 90)]))
    boxes = (page.find(f"[title$={name}]") for name in ("parse", "walk"))
    colours = (box.value_of_css_property("background-color") for box in boxes)
    parse, walk = ([int(part) for part in re.findall(r"\d+", colour)] for colour in colours)
    assert parse[0] > parse[2] + 40 and walk[2] > walk[0] + 40
    assert "change +20.0%" in page.find("[title$=parse]").get_attribute("title")


def test_any_name_stays_text_in_the_page(page, tmp_path):
    draw(page, profiles.write(tmp_path / "p", [(HOSTILE, 1)]))
    assert {name for name, _ in widths(page)} == {"all", HOSTILE[0], "a;b\\x0ac \\x1b[2J", "\\xff&amp;<!--"}
    assert not page.find_all("img") and page.errors() == []
    page.resize(375, 700)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.resize(1400, 900)


def test_bolt_takes_the_branches_of_an_spe_recording(tmp_path):
    program, base = tmp_path / "callers", 0xAAAA00000000
    process.run("aarch64-linux-gnu-gcc", "-O2", "-g", "-Wl,--emit-relocs", profiles.FIXTURES / "callers.c",
                "-o", program)
    listing = process.run("aarch64-linux-gnu-objdump", "-d", program).stdout
    call, leaf = (int(word, 16)
                  for word in re.search(r"<half>:.*?(\w+):\t\w+ \tbl\t(\w+)", listing, re.S).groups())
    loop, top = (int(word, 16)
                 for word in re.search(r"<leaf>:.*?(\w+):\t\w+ \tb.ne\t(\w+)", listing, re.S).groups())

    def branch(source, target, events):
        return spe.record(spe.BRANCH, 5, pc=spe.USER | base + source, target=spe.USER | base + target,
                          events=events,
                          total_latency=3)

    retired, not_taken, mispredicted = 2, 64, 128
    records = (branch(call, leaf, retired) * 7 + branch(loop, top, retired) * 90 + branch(loop, top, 0) * 5
               + branch(loop, top, retired | mispredicted) * 10 + branch(loop, top, retired | not_taken) * 7
               + branch(1 << 30, leaf, retired) * 2 + branch(1 << 30, 1 << 31, retired))
    (tmp_path / "perf.data").write_bytes(spe.perf_data(
        spe.comm(9, 9), spe.mmap2(9, base, program), spe.auxtrace(records, tid=9)))
    (tmp_path / "branches").write_text(process.pmuctl("spe", "report", "--bolt", program,
                                                      cwd=tmp_path).stdout)
    process.run("/usr/lib/llvm-19/bin/perf2bolt", "--pa", "-p", "branches", "-o", "fdata", program,
                cwd=tmp_path)
    edges = (tmp_path / "fdata").read_text()
    assert re.search(rf"1 leaf/\S+ {loop - leaf:x} 1 leaf/\S+ {top - leaf:x} 10 100\n", edges)
    assert re.search(rf"1 leaf/\S+ {loop - leaf:x} 1 leaf/\S+ {loop + 4 - leaf:x} 0 7\n", edges)
    assert re.search(r"1 half/\S+ \w+ 1 leaf/\S+ 0 0 7\n", edges)
    done = process.run("llvm-bolt-19", program, "--data=fdata", "--reorder-blocks=ext-tsp", "-o", "fast",
                       cwd=tmp_path)
    assert "2 out of" in done.stdout and "invalid" not in done.stdout + done.stderr
    assert re.search(r"callers\.c:1[78]$", spe.report(tmp_path / "perf.data")["instructions"][0]["line"])
