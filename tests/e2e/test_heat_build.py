"""`heat build` on made-up inputs whose right traces follow from arithmetic."""
import json
import os
import random
from pathlib import Path

import pytest

from support import heat, process

GUEST_MAP = "501100 40 sh4_AC000200+10\n501000 40 sh4_8C000100+20\n501200 40 stub\n501300 40 sh4_8C400000\n"
SAMPLES = [(7.25, 0xffffffff81000010), (7.5, 0x501104), (7.75, 0x501008), (8.0, 0x501208), (8.5, 0x501104)]
TRACE = """MINICASTHEAT 1
M t0_sec 7.500000000
M mask 1FFFFFF
M label_base 8C000000
M region 8C000000 2
M region AC000000 1
M samples 5
M jit 3
M span_ns 1000000000
M source samples.txt
B 0 200 10
B 1 100 20
S 0 0 1
S 250000000 1 1
S 750000000 0 1
"""


def script(samples):
    return "".join(f"{seconds:12.6f}:  {address:16x}\n" for seconds, address in samples)


def make_elf(name, address, symbol="SH4_TCB"):
    source = f".globl {symbol}\n.set {symbol},{address}\n"
    process.run("cc", "-c", "-x", "assembler", "-o", name, "-", input=source)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("samples.txt").write_text(script(SAMPLES))
    Path("jit.map").write_text(GUEST_MAP)
    make_elf("emulator", 0x500f00)


def build(*arguments, **options):
    return process.pmuctl("heat", "build", *arguments, **options)


def test_a_guest_map():
    done = build("samples.txt", "jit.map", "emulator")
    assert (done.stdout, done.stderr) == (TRACE, "5 samples, 3 in jit (60.0%), 2 distinct blocks, 1.000 s\n")


def test_the_elf_file_rebases_the_samples():
    make_elf("emulator", 0xf00)
    Path("samples.txt").write_text(script((seconds, address - 0x500000) for seconds, address in SAMPLES))
    assert build("samples.txt", "jit.map", "emulator").stdout == TRACE


def test_an_offset_in_another_file_is_not_guest_code():
    frames = [(7.25, 0x101008, "/lib/c.so")]
    frames += [(seconds, address - 0x400000, "/bin/emulator") for seconds, address in SAMPLES[1:]]
    Path("samples.txt").write_text("".join(f"{seconds:12.6f}: \n\t{offset:16x} ({file})\n\t{1:16x}\n\n"
                                           for seconds, offset, file in frames))
    assert build("samples.txt", "jit.map", "emulator").stdout == TRACE


def test_a_cache_whose_first_page_was_flushed():
    make_elf("emulator", 0x4ff000)
    assert build("samples.txt", "jit.map", "emulator").stdout == TRACE
    Path("samples.txt").write_text("".join(f"{seconds:12.6f}: \n\t{address - 0x400000:16x}\n\n"
                                           for seconds, address in SAMPLES))
    assert build("samples.txt", "jit.map", "emulator").stdout == TRACE


def test_another_emulator():
    make_elf("emulator", 0x501000, "cache")
    Path("jit.map").write_text(GUEST_MAP.replace("sh4_", "arm:"))
    done = build("samples.txt", "jit.map", "emulator", "--guest-prefix=arm:", "--symbol=cache", "--mask=1ff")
    assert [block[:2] for block in heat.Trace(done.stdout).blocks] == [(0, 0x10), (0x100, 0x20)]


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_as_editors_save_them(encoding, newline):
    Path("samples.txt").write_text(script(SAMPLES).upper().rstrip(), encoding=encoding, newline=newline)
    Path("jit.map").write_text(GUEST_MAP, encoding=encoding, newline=newline)
    assert build("samples.txt", "jit.map").stdout == TRACE


def test_a_plain_map_where_code_was_replaced():
    Path("jit.map").write_text("501100 100 old\n0x501000 0x180 void a.B::c(int, long)\n501200 10 x\x1by\n")
    trace = heat.Trace(build("samples.txt", "jit.map").stdout)
    assert [block[:3] for block in trace.blocks] == [
        (0x501000, 0x180, "void a.B::c(int, long)"), (0x501200, 0x10, "x\\x1by"),
        (0xffffffff81000000, 0x1000, "[unknown]")]
    assert [sample.seconds for sample in trace.samples] == [7.25, 7.5, 7.75, 8.0, 8.5]


def shares(*arguments, **options):
    blocks = json.loads(build(*arguments, "--json", **options).stdout)["blocks"]
    return {block["name"]: block["share"] for block in blocks}


def test_native_samples_keep_their_share_beside_a_jit_map():
    Path("jit.map").write_text("501100 100 compiled\n")
    lines = ["501104 [unknown] (/tmp/perf-7.map)"] + 9 * ["7f0000001000 memcpy+0x0 (/lib/libc.so.6)"]
    Path("samples.txt").write_text("".join(f"app 7 {n + 1}.000000: 10 cycles: {line}\n"
                                           for n, line in enumerate(lines)))
    assert shares("samples.txt", "jit.map") == pytest.approx({"compiled": 0.1, "memcpy": 0.9})


@pytest.mark.parametrize("module", ["bpf_prog_00_filter", "[bpf]", "/lib/x.so"])
def test_offset_and_module_are_no_part_of_a_name(module):
    text = "".join(f"app 7 {n}.000000: 10 cycles: {0x1000 + n:16x} filter+0x{n} ({module})\n"
                   for n in (1, 2, 3))
    assert shares("-", input=text) == {"filter": 1}


def test_a_threads_name_may_start_as_a_comment_does():
    text = "# a comment\n" + "".join(f"{thread} 7 1.00000{n}: 10 cycles: \n\t1000 {name}+0x0 (/bin/app)\n\n"
                                     for n, (thread, name) in enumerate([("#1 w", "a"), ("# w", "a")]))
    assert len(heat.Trace(build("-", input=text).stdout).samples) == 2


def test_shuffled_times_of_an_old_host_round_as_doubles_do():
    generator = random.Random(1)
    times = [f"{generator.choice([5, 40_000_000]) + generator.randrange(9)}.{generator.randrange(10 ** 9):09}"
             for _ in range(20000)]
    Path("samples.txt").write_text("".join(f"{time}: 501104\n" for time in times))
    want = sorted(round((float(time) - float(times[0])) * 1e9) for time in times)
    lines = build("samples.txt", "jit.map").stdout.splitlines()[-len(times):]
    assert [int(line.split()[1]) for line in lines] == [b - a for a, b in zip([0, *want], want)]


def test_two_events_are_not_added_up():
    Path("samples.txt").write_text("1.000000: 10 cycles:u: 501104\n2.000000: 20 branch-misses: 501104\n")
    assert "cycles:u and of branch-misses" in build("samples.txt", "jit.map", status=1).stderr
    trace = heat.Trace(build("samples.txt", "jit.map", "-e", "cycles").stdout)
    assert [sample.weight for sample in trace.samples] == [10]


def test_an_event_is_chosen_whatever_its_terms():
    events = ["page-faults/period=5/", "cpu-clock/period=9/u", "armv8_pmuv3_0/cycles/",
              "cpu/stalls,period=3/", "cycles-t"]
    Path("samples.txt").write_text("".join(f"{n}.000000: {n} {event}: 501104\n"
                                           for n, event in enumerate(events, 1)))
    for name, weight in [("page-faults", 1), (events[0], 1), ("cpu-clock", 2), ("cycles", 3), ("stalls", 4)]:
        done = build("samples.txt", "jit.map", "-e", name)
        assert [sample.weight for sample in heat.Trace(done.stdout).samples] == [weight]
    for name in ("page", "period"):
        assert ", ".join(events) in build("samples.txt", "jit.map", "-e", name, status=1).stderr


def test_a_name_adds_up_kinds_of_core_but_not_events_that_overlap():
    Path("samples.txt").write_text("1.000000: 1 faults/period=1/: 501104\n2.000000: 5 faults:u: 501104\n")
    assert "and of faults:u" in build("samples.txt", "jit.map", "-e", "faults", status=1).stderr
    Path("samples.txt").write_text("1.000000: 1 armv8_cortex_a53/cycles:u/: 501104\n"
                                   "2.000000: 5 armv8_cortex_a72/cycles:u/: 501104\n")
    trace = heat.Trace(build("samples.txt", "jit.map", "-e", "cycles").stdout)
    assert [sample.weight for sample in trace.samples] == [1, 5]


@pytest.mark.parametrize("symbol", ["", "+0x0", " (/bin/a)"])
@pytest.mark.parametrize("columns", [
    "", " {size}", " {size} {size}", "{physical:16x}", "{physical:16x} N/A {size}",
    " ABI:2    AX:0x{physical:x} ", " insn: 48 89{physical:16x} {size}", " {size}\t IPC: 0.50 (1/2) ",
])
def test_columns_after_a_symbol_are_not_part_of_its_name(symbol, columns):
    names = ["main", "blit 4K", "a::b(int, long) const", "Stub 12", "JS:*f /a.js:1:2", "x 123456789abcdef"]
    Path("samples.txt").write_text("".join(
        f"{n + 1:12.6f}:  {0x1000 * (n % 6 + 1):16x} {names[n % 6]}{symbol}"
        + columns.format(size=["4K", "N/A", "2M", "64K", "1G"][n % 5], physical=n * 0x1863c8540) + "\n"
        for n in range(30)))
    assert [block[2] for block in heat.Trace(build("samples.txt").stdout).blocks] == names


def test_a_page_size_is_no_symbol():
    Path("samples.txt").write_text(script(SAMPLES).replace("\n", " 4K\n"))
    assert "have no symbols" in build("samples.txt", status=1).stderr


@pytest.mark.parametrize("arguments, message", [
    ("empty jit.map", "empty: no samples"),
    ("jit.map jit.map", "jit.map: no samples"),
    ("absent jit.map", "absent: cannot be read"),
    ("/dev/zero jit.map", "holds NUL bytes"),
    ("long jit.map", "longer than 1 MiB"),
    ("perf.data jit.map", "perf script"),
    ("samples.txt other.map", "other.map: the map matches none of the 5 samples"),
    ("samples.txt stubs.map emulator", "stubs.map: the map matches none"),
    ("samples.txt samples.txt", "the map has no entries"),
    ("samples.txt empty", "empty: the map has no entries"),
    ("samples.txt empty emulator", "empty: the map has no entries"),
    ("samples.txt", "have no symbols"),
    ("samples.txt jit.map /bin/sh", "/bin/sh: this ELF file has no symbol SH4_TCB"),
    ("samples.txt jit.map jit.map", "jit.map: is not an ELF file"),
    ("samples.txt jit.map high", "high: wrong ELF file"),
    ("samples.txt /bin/sh", "/bin/sh: no sample"),
    ("samples.txt jit.map --guest-prefix=mips_", "mips_PC+SPAN"),
    ("samples.txt jit.map --event=cycles", "no samples"),
])
def test_a_fault_is_named_and_nothing_is_written(arguments, message):
    make_elf("high", 0x900000)
    files = {"empty": "", "other.map": "9000 10 f\n", "stubs.map": "501200 40 stub\n501f00 4 sh4_10\n",
             "perf.data": "PERFILE2h", "long": "x" * 2_000_000, "out": "an older trace"}
    for name, text in files.items():
        Path(name).write_text(text)
    before = sorted(os.listdir())
    for output in ([], ["-o", "out"], ["-o", "new"]):
        done = build(*arguments.split(), *output, status=1)
        assert message in done.stderr and done.stdout == ""
    assert sorted(os.listdir()) == before and Path("out").read_text() == files["out"]


def test_an_input_is_never_overwritten():
    assert "overwrite" in build("samples.txt", "jit.map", "-o", "./jit.map", status=1).stderr
