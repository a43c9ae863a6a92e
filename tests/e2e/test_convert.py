"""pmuctl convert."""
import json
import plistlib

import pytest

from support import paths, process, tables
from support.tables import FIXTURES, convert, evaluate

TOY = FIXTURES / "toy.plist"
MACROS = """
#define M1_PMU_CFG_EVENT 255
#define ANY_BUT_0_1 0x3fc
#define ONLY_2_TO_7 0xfc
#define ONLY_2_4_6 0x54
#define ONLY_5_6_7 0xe0
"""


def toy_variant(path, name, **events):
    """The toy table in binary form, under another name and with more events."""
    plist = plistlib.loads(TOY.read_bytes())
    plist["name"] = name
    plist["system"]["cpu"]["events"].update(events)
    path.write_bytes(plistlib.dumps(plist, fmt=plistlib.FMT_BINARY, sort_keys=False))
    return path


def write_pdf(path, *pages):
    """Each page is a list of (x, y, text)."""
    kids = " ".join(f"{4 + 2 * i} 0 R" for i in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>",
               f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
               "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for cells in pages:
        text = "\n".join(f"BT /F 10 Tf {x} {y} Td ({words}) Tj ET" for x, y, words in cells)
        objects.append("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
                       f"/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(text)}>>\nstream\n{text}\nendstream")
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>"
    path.write_text(f"{body}{index}{trailer}\nstartxref\n{len(body)}\n%%EOF\n")
    return path


@pytest.mark.parametrize("name", ["aperf.json", "aperf-legacy.json", "telemetry.json", "arm-events.json",
                                  "perf/acme/one", "perf/acme/soc", "toy.plist"])
def test_our_format_loads_again_unchanged(tmp_path, name):
    process.pmuctl("convert", FIXTURES / name, "--to", "own", "-o", tmp_path / "own.json")
    assert convert(tmp_path / "own.json") == json.loads((tmp_path / "own.json").read_text())


@pytest.mark.parametrize("target", ["own", "perf-json"])
def test_a_converted_table_gives_the_same_values(tmp_path, target):
    process.pmuctl("convert", FIXTURES / "perf/acme/one", "--to", target, "-o", tmp_path / "table")
    counts = {"r11": 1000, "r3f": 3000, "r201d": 70, "r2014": 30, "r8fff": 8000, "r11:k": 250,
              "duration_time": 2, "#slots": 5}
    assert evaluate("--cpu", "0x410fd490", tmp_path / "table", counts=counts)[0] == pytest.approx(
        {"idle_slots": 0.4, "busy.slots": 0.6, "spelt": 0.1, "rare_rate": 4, "in_kernel": 0.25})


def arm_file(path, part, revision, events=None, **metrics):
    path.write_text(json.dumps({
        "product_configuration": {"product_name": "Sample", "implementer": "0x41", "part_num": part,
                                  "major_revision": "0", "minor_revision": revision},
        "events": {name: {"code": code} for name, code in ({"CPU_CYCLES": "0x11"} | (events or {})).items()},
        "metrics": {name: {"formula": formula} for name, formula in metrics.items()}}))
    return path


def converted_values(tmp_path, inputs, cpus):
    process.pmuctl("convert", *inputs, "--to", "own", "-o", tmp_path / "own.json")
    counts = {"r11": 10, "r8": 5, "r99": 7}
    return [evaluate("--cpu", cpu, tmp_path / "own.json", counts=counts)[0] for cpu in cpus]


def test_arms_files_for_different_cores_stay_apart(tmp_path):
    inputs = [arm_file(tmp_path / "v2", "0xd4f", "0", {"ODD": "0x99"}, m="2 * CPU_CYCLES", odd="ODD"),
              arm_file(tmp_path / "v1", "0xd40", "2", m="3 * CPU_CYCLES", borrowed="ODD")]
    assert converted_values(tmp_path, inputs, ["v2", "v1", "n2"]) == [
        {"m": 20, "odd": 7}, {"m": 30}, {"ipc": 0.5}]


def test_the_two_sides_of_n2s_erratum_stay_apart(tmp_path):
    inputs = [arm_file(tmp_path / "old", "0xd49", "2", m="2 * CPU_CYCLES"),
              arm_file(tmp_path / "new", "0xd49", "3", m="3 * CPU_CYCLES")]
    cpus = ["0x410fd490", "cobalt-100", "0x410fd493", "0x411fd490"]
    assert converted_values(tmp_path, inputs, cpus) == [{"m": 20}, {"m": 20}, {"m": 30}, {"m": 30}]
    assert "one at a time" in process.pmuctl("convert", *inputs, "--to", "perf-patch", status=1).stderr


def test_files_for_one_core_merge_and_serve_only_that_core(tmp_path):
    inputs = [arm_file(tmp_path / "base", "0xd4f", "0", m="2 * CPU_CYCLES", n="CPU_CYCLES"),
              arm_file(tmp_path / "top", "0xd4f", "1", m="3 * CPU_CYCLES")]
    assert converted_values(tmp_path, inputs[:1], ["v2", "n1"]) == [{"m": 20, "n": 10}, {"ipc": 0.5}]
    assert converted_values(tmp_path, inputs, ["v2", "n1"]) == [{"m": 30, "n": 10}, {"ipc": 0.5}]


def test_another_cores_event_list_keeps_its_built_in_metrics(tmp_path):
    events = tmp_path / "a53"
    events.write_text(json.dumps({"_type": "Events", "cpuid": "0x41d03", "events": [{"code": 0x99}]}))
    inputs = [events, arm_file(tmp_path / "v2", "0xd4f", "0", m="2 * CPU_CYCLES")]
    assert converted_values(tmp_path, inputs, ["a53", "v2"]) == [{"ipc": 0.5}, {"m": 20}]


def test_uncore_events_and_scales_survive_perfs_format():
    entries = {entry.get("EventName", entry.get("MetricName")): entry
               for entry in convert(FIXTURES / "perf/acme/soc", "--to", "perf-json")}
    assert {"EventidCode": "0x1", "NodeType": "0x5", "Unit": "acme_mesh",
            "Compat": "(43|44).*"}.items() <= entries["MESH.MISSES"].items()
    assert entries["gpu.read"]["ScaleUnit"] == "9.765625e-4KB"


def test_a_cores_list_is_counted_but_not_the_common_one(tmp_path):
    common = tmp_path / "common.json"
    common.write_text((FIXTURES / "arm-events.json").read_text().replace("Sample Core", "common ARMv8.0"))
    assert convert(FIXTURES / "arm-events.json")["events"]["odd_thing"]["counted"]
    assert "counted" not in convert(common)["events"]["odd_thing"]
    as_base = convert(FIXTURES / "arm-events.json", FIXTURES / "aperf.json")["tables"][0]
    assert "counted" not in as_base["events"]["odd_thing"] and "extends" not in as_base


def test_a_plist_keeps_its_counter_masks():
    masks = {name: int(event["counter_mask"], 0) for name, event in convert(TOY)["events"].items()}
    assert masks == {"toy_ticks": 1020, "toy_done": 128, "toy_zero": 1020, "toy_jump": 224, "toy_high": 768,
                     "toy_tied": 1020}


def test_perf_json_has_each_numbered_event_in_order(tmp_path):
    want = [{"PublicDescription": name, "EventCode": hex(event["number"]), "EventName": name,
             "BriefDescription": name}
            for name, event in plistlib.loads(TOY.read_bytes())["system"]["cpu"]["events"].items()
            if "number" in event]
    assert convert(TOY, "--to", "perf-json") == want
    assert convert(toy_variant(tmp_path / "binary", "a14"), "--to", "perf-json") == want


def test_the_patch_makes_the_files_of_perf_json(tmp_path):
    inputs = TOY, toy_variant(tmp_path / "second", "a15", TOY_NEW={"number": 9})
    arm64 = tmp_path / "linux/tools/perf/pmu-events/arch/arm64"
    arm64.mkdir(parents=True)
    (arm64 / "mapfile.csv").write_text("# a row\n" * 42)
    patch = process.pmuctl("convert", *inputs, "--to", "perf-patch").stdout
    process.run("patch", "-p1", input=patch, cwd=tmp_path / "linux")
    process.pmuctl("convert", *inputs, "--to", "perf-json", "-o", tmp_path / "files")
    for chip, first, count in ("a14", 0x20, 6), ("a15", 0x30, 7):
        name = f"apple/{chip}/core-imp-def.json"
        assert (arm64 / name).read_text() == (tmp_path / "files" / name).read_text()
        assert len(json.loads((arm64 / name).read_text())) == count
        for top in arm64, tmp_path / "files":
            assert tables.mapfile_rows((top / "mapfile.csv").read_text(), f"apple/{chip}") == [
                0x610f0000 | (first + part) << 4 for part in (0, 1, 2, 3, 4, 5, 8, 9)]
    assert "-o" in process.pmuctl("convert", *inputs, "--to", "perf-json", status=2).stderr


def test_a_chip_of_unknown_parts_needs_cpu(tmp_path):
    later = toy_variant(tmp_path / "later", "a99")
    assert "--cpu" in process.pmuctl("convert", later, "--to", "perf-patch", status=1).stderr
    patch = process.pmuctl("convert", later, "--to", "perf-patch", "--cpu", "0x611f0990").stdout
    assert "\n+0x00000000610f0990,v1,apple/a99,core\n" in patch


def test_the_driver_tables(tmp_path):
    fragment = process.pmuctl("convert", TOY, "--to", "driver", "--prefix", "m1").stdout
    masks = tables.compile_affinity(fragment, MACROS, tmp_path)
    assert [masks[code] for code in (0, 0x02, 0x8c, 0x31, 0x43, 0x8d, 0x97, 0xf5)] == [
        0x3fc, 0x3fd, 0x82, 0xe0, 0x300, 0xe0, 0x80, 0x54]
    assert "\tM1_PMU_PERFCTR_TOY_ZERO\t\t= 0x0,\n" in fragment
    assert "\t[M1_PMU_PERFCTR_TOY_JUMP]\t= ONLY_5_6_7,\n" in fragment
    assert "UNKNOWN_8e" in fragment and "UNKNOWN_8d" not in fragment and "TOY_FIXED" not in fragment
    assert "enum m2_pmu_events" in process.pmuctl("convert", TOY, "--to=driver", "--prefix=m2").stdout


def test_a_failure_leaves_the_output_alone(tmp_path):
    wide = toy_variant(tmp_path / "wide", "a14", TOY_WIDE={"number": 0x100})
    (tmp_path / "out").write_text("precious")
    done = process.pmuctl("convert", wide, "--to", "driver", "-o", tmp_path / "out", status=1)
    assert "toy_wide" in done.stderr.lower() and "8 bits" in done.stderr
    assert (tmp_path / "out").read_text() == "precious"


def test_descriptions_come_from_the_guide(tmp_path):
    headings = [(50, 700, "Event Name"), (200, 700, "Brief Description")]
    guide = write_pdf(
        tmp_path / "-guide.pdf",
        [(50, 700, "TOY_ZERO"), (200, 700, "Not in a table")],
        headings + [(50, 680, "TOY_TICKS"), (200, 680, "Ticks & tocks (all), unlike"), (200, 668, "TOY_DONE"),
                    (50, 640, "TOY_JUMP"), (200, 646, "Jumps <far>"), (200, 634, "Note: not calls."),
                    (50, 40, "Apple Silicon CPU Optimization Guide"), (400, 40, "Page 2")],
        headings + [(50, 680, "TOY_DONE"), (50, 668, "Finished. Really."), (50, 656, "spacer"),
                    (50, 644, "More")])
    done = process.pmuctl("convert", TOY, "--to", "perf-json", f"--guide={guide.name}", cwd=tmp_path)
    texts = {entry["EventName"]: (entry["PublicDescription"], entry["BriefDescription"])
             for entry in json.loads(done.stdout)}
    assert texts["TOY_TICKS"] == ("Ticks & tocks (all), unlike TOY_DONE", "Ticks & tocks")
    assert texts["TOY_JUMP"] == ("Jumps <far> Note: not calls.", "Jumps <far>")
    assert texts["TOY_DONE"] == ("Finished. Really.", "Finished")
    assert texts["TOY_ZERO"] == ("TOY_ZERO", "TOY_ZERO")
    assert convert(TOY, "--guide", guide)["events"]["toy_done"]["help"] == "Finished. Really."


def test_a_guide_that_cannot_be_read():
    arguments = "convert", TOY, "--to", "perf-json", "--guide", TOY
    assert "PDF" in process.pmuctl(*arguments, status=1).stderr
    assert "poppler-utils" in process.pmuctl(*arguments, status=1, env={"PATH": "/nonexistent"}).stderr


@pytest.mark.parametrize("arguments", [[TOY], ["--to", "own"], [TOY, "--to", "driver", "--prefix", "1 a"]])
def test_usage(arguments):
    assert "--help" in process.pmuctl("convert", *arguments, status=2).stderr


def test_the_daemon_sends_a_plist_to_pmuctl():
    done = process.run(paths.daemon(), "--web.listen-address=127.0.0.1:0", f"--pmu-config={TOY}", status=1)
    assert "pmuctl convert" in done.stderr
    assert "libplist" not in process.run("ldd", paths.daemon()).stdout
