"""pmuctl spe report on synthetic recordings."""
import gzip
import json
import random
import struct
import subprocess

import pytest

from support import process, spe
from support.metrics import Metrics

BASE = 0x5500000000


@pytest.fixture
def write(tmp_path):
    def write_file(data, name="perf.data"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name
    return write_file


def loads(latencies, **fields):
    return b"".join(spe.record(**{"pc": spe.USER | 0x1000, **fields}, total_latency=value)
                    for value in latencies)


def without_operation(records):
    return [{name: value for name, value in fields.items() if name != "operation"} for fields in records]


@pytest.mark.parametrize("seed, strays", [(1, False), (2, False), (3, True), (4, True)])
def test_every_packet_kind_reads_as_in_perf(write, seed, strays):
    stream, made = spe.random_stream(seed, 1500, strays)
    wrapped = write(spe.perf_data(spe.auxtrace(stream)))
    theirs = spe.perf_records(wrapped)
    assert without_operation(theirs) == made
    assert spe.our_records(wrapped) == theirs
    assert spe.our_records(write(stream, "raw")) == theirs

    report = spe.report(wrapped)
    for key, operation in [("loads", "load"), ("stores", "store"), ("branches", "branch")]:
        assert report[key] == sum(fields["operation"] == operation for fields in theirs)
    assert report["total_latency_sum"] == sum(fields.get("total_latency", 0) for fields in theirs)
    assert (report["skipped_bytes"] > 0) == strays


@pytest.mark.parametrize("headers", [[0x44], [0x54], [0x68], [0x74], [0x54, 0xF8]])
def test_packets_of_a_newer_core_are_skipped_whatever_they_hold(write, headers):
    rng = random.Random(6)
    stream, made = b"", []
    for number in range(1000):
        fields = {"pc": spe.USER | 4 * number, "total_latency": number, "events": rng.getrandbits(16)}
        packets = [spe.packet(spe.HEADERS[name], value) for name, value in fields.items()] + [b"\x49\x00"]
        for header in headers:
            # The first few hold ends, which show that the header has a payload.
            choices = [0x01] if number < 4 else [0x00, 0x01, 0x2C, 0x43, 0x71, 0x98, 0x99, 0xB0, 0xB2]
            payload = bytes(rng.choices(choices, k=1 << (header >> 4 & 3)))
            packets.insert(rng.randrange(1, len(packets) + 1), bytes([header]) + payload)
        stream += b"".join(packets) + b"\x01" + bytes(rng.randrange(4))
        made.append({**fields, "operation": "load", "operation_type": spe.LOAD})
    assert spe.our_records(write(stream)) == made


def test_chunks_cut_anywhere_and_interleaved(write):
    rng = random.Random(5)
    streams = [spe.random_stream(10 + cpu, 200) for cpu in range(3)]
    offsets, events = [0, 0, 0], []
    while unfinished := [cpu for cpu in range(3) if offsets[cpu] < len(streams[cpu][0])]:
        cpu, size = rng.choice(unfinished), rng.randrange(1, 90)
        events.append(spe.auxtrace(streams[cpu][0][offsets[cpu]:offsets[cpu] + size], cpu, offsets[cpu]))
        offsets[cpu] += size
    got = without_operation(spe.our_records(write(spe.perf_data(*events))))
    assert got == [fields for _, made in streams for fields in made]


def test_percentiles_are_nearest_ranks(write):
    latency = spe.report(write(loads(random.Random(1).sample(range(1, 2001), 2000))))["latency"]
    assert latency["load"]["total"] == {"count": 2000, "sum": 2001000, "mean": 1000.5, "p50": 1000,
                                        "p90": 1800,
                                        "p99": 1980, "p999": 1998, "max": 2000}
    assert latency["load"]["issue"] is None and latency["store"]["total"] is None


SOURCES = loads([4] * 4, source=0) + loads([20] * 3, source=8) + loads([300] * 2, source=7) + loads([9])


@pytest.mark.parametrize("options, flags, names", [
    ({"midr": spe.NEOVERSE_N1}, [], ["l1d", "l2", "7"]),
    ({"midr": spe.AMPEREONE}, [], ["local_chip", "l1d", "dram"]),
    ({"midr": spe.AMPEREONE, "pipe": True}, [], ["local_chip", "l1d", "dram"]),
    ({"cpus": [(spe.AMPEREONE, 256)]}, [], ["local_chip", "l1d", "dram"]),
    ({"midr": 0x480FD010}, [], ["0", "8", "7"]),
    ({}, ["--cpu=neoverse-v2"], ["l1d", "l2", "7"]),
])
def test_sources_are_named_by_the_core(write, options, flags, names):
    report = spe.report(write(spe.perf_data(spe.auxtrace(SOURCES), **options)), *flags)
    assert [(row["source"], row["loads"], row["latency"]["sum"]) for row in report["sources"]] == \
        list(zip(names + ["unknown"], [4, 3, 2, 1], [16, 60, 600, 9]))


def test_endless_sources_do_not_make_endless_series(write):
    report = spe.report(write(b"".join(loads([5], source=code) for code in range(256))))
    assert len(report["sources"]) == 21
    assert (report["sources"][0]["source"], report["sources"][0]["loads"]) == ("other", 236)


def test_pipe_mode_and_raw_bytes_on_standard_input():
    for data in (SOURCES, spe.perf_data(spe.auxtrace(SOURCES), pipe=True),
                 spe.perf_data(spe.auxtrace(SOURCES))):
        assert spe.report("-", input=data, text=False)["total_latency_sum"] == 685


def test_perf_agrees_that_the_pipe_form_is_its_own(write):
    path = write(spe.perf_data(spe.auxtrace(SOURCES), pipe=True))
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        assert spe.perf("report", "-D", "-i", "-", stdin=cat.stdout).count(" TOT\n") == 10


@pytest.mark.parametrize("options, weight", [({"period": 5000}, 4864),
                                             ({"period": 1, "cpus": [(spe.NEOVERSE_N1, 256)]}, 256),
                                             ({"period": 300, "cpus": [(spe.NEOVERSE_N1, 1024)]}, 1024)])
def test_series_are_weighted_by_the_rounded_period(write, options, weight):
    stream = loads([8, 9, 4095], source=14, events=1 << 5 | 1 << 10) + spe.record(spe.BRANCH, events=1 << 7)
    path = write(spe.perf_data(spe.span(0, len(stream), 9), spe.auxtrace(stream), midr=spe.NEOVERSE_N1,
                               **options))
    text = process.pmuctl("spe", "report", "--prometheus", path).stdout
    process.run("promtool", "check", "metrics", input=text)
    metrics = Metrics(text)
    buckets = metrics.by("pmu_spe_load_latency_cycles_bucket", "le", source="dram")
    assert [buckets[le] / weight for le in ("4.0", "8.0", "16.0", "3072.0", "+Inf")] == [0, 1, 2, 2, 3]
    assert metrics.value("pmu_spe_total_latency_cycles_sum", operation="load") == 4112 * weight
    assert metrics.value("pmu_spe_tlb_walks_total", operation="load") == 3 * weight
    assert metrics.total("pmu_spe_remote_accesses_total") == 3 * weight
    assert metrics.value("pmu_spe_mispredicts_total", operation="branch") == weight
    assert metrics.value("pmu_spe_records_total") == 4
    assert metrics.value("pmu_spe_truncated_spans_total") == 1
    assert metrics.value("pmu_spe_collision_spans_total") == 1


def test_a_period_that_the_driver_raised_unsaid_gives_no_totals(write):
    path = write(spe.perf_data(spe.auxtrace(loads([8] * 400)), period=1))
    assert "--period" in process.pmuctl("spe", "report", "--prometheus", path, check=False).stderr
    metrics = Metrics(process.pmuctl("spe", "report", "--prometheus", "--period=1024", path).stdout)
    assert metrics.value("pmu_spe_total_latency_cycles_count", operation="load") == 400 * 1024


@pytest.mark.parametrize("release, period", [(b"6.12.1-arm64", 1024), (b"6.17.0-arm64", 256)])
def test_newer_kernels_keep_a_period_below_the_cores_minimum(write, release, period):
    feature = spe.event(80, struct.pack("<QI64s", 4, 64, release))
    data = spe.perf_data(feature, spe.auxtrace(loads([8])), period=256, cpus=[(spe.NEOVERSE_N1, 1024)],
                         pipe=True)
    assert spe.report(write(data))["period"] == period


def zstd_frame(data):
    """One raw block, which is the last (RFC 8878, 3.1.1)."""
    return struct.pack("<IBI", 0xFD2FB528, 0xA0, len(data)) + (len(data) << 3 | 1).to_bytes(3,
                                                                                            "little") + data


@pytest.mark.parametrize("compressed", [
    lambda frame: struct.pack("<IHH", 81, 0, 8 + len(frame)) + frame,
    lambda frame: spe.event(83, struct.pack("<Q", len(frame)) + frame)])
def test_records_that_perf_compressed_name_the_samples(write, tmp_path, compressed):
    pc = spe.USER | BASE + spe.build_program(tmp_path / "program", "worker")["worker"]
    frame = zstd_frame(spe.comm(7, 7) + spe.mmap2(7, BASE, tmp_path / "program") + spe.switch_to(7, 7, 100))
    path = write(spe.perf_data(compressed(frame[:50]), compressed(frame[50:]),
                               spe.auxtrace(loads([10], pc=pc, timestamp=150))))
    assert [(row["pid"], row["symbol"]) for row in spe.samples(path)] == [(7, "worker")]


def test_the_folder_of_perf_record_kcore_is_read(write):
    assert spe.report(write(spe.perf_data(spe.auxtrace(loads([3, 4]))), "data").parent)["loads"] == 2


def test_each_record_meets_the_thread_and_the_maps_of_its_moment(write, tmp_path):
    before = spe.build_program(tmp_path / "before", "launcher")
    after = spe.build_program(tmp_path / "after", "worker")
    assert before["launcher"] == after["worker"]
    pc = spe.USER | BASE + after["worker"] + 4

    # As in a real file, the AUX bytes come long after the exec, and one CPU's map serves another's record.
    path = write(spe.perf_data(
        spe.auxtrace(loads([1], pc=pc, timestamp=150, context_el2=7) + loads([2], pc=pc, timestamp=450,
                                                                             context_el2=8), 1),
        spe.comm(7, 7), spe.mmap2(7, BASE, tmp_path / "before"), spe.switch_to(7, 7, 100),
        spe.comm(7, 7, 200, is_exec=True), spe.mmap2(7, BASE, tmp_path / "after", 210), spe.comm(7, 8, 220),
        spe.switch_to(7, 8, 300), spe.switch_to(9, 9, 400),
        spe.auxtrace(b"".join(loads([latency], pc=pc, timestamp=time) for latency,
                              time in [(10, 150), (20, 350), (40, 450)]))))
    assert sorted((row["total_latency"], row["cpu"], row["pid"], row["tid"], row["symbol"])
                  for row in spe.samples(path)) == [
        (1, 1, 7, 7, "launcher"), (2, 1, 7, 8, "worker"), (10, 0, 7, 7, "launcher"), (20, 0, 7, 8, "worker"),
        (40, 0, 9, 9, None)]
    assert [(row["symbol"], row["offset"], row["latency_sum"])
            for row in spe.report(path)["instructions"]] == \
        [(None, None, 40), ("worker", 4, 22), ("launcher", 4, 11)]
    assert "worker+0x4 (after)" in process.pmuctl("spe", "report", path).stdout


def test_the_longest_waits_survive_more_instructions_than_fit(write):
    crowd = b"".join(b"\xb0" + struct.pack("<Q", 0x100000 + 4 * i) + b"\x98\x02\x00\x01"
                     for i in range(150000))
    report = spe.report(write(loads([500] * 3) + crowd + loads([500] * 2)))
    assert report["total_latency_sum"] == 302500
    assert (report["instructions"][0]["address"], report["instructions"][0]["latency_sum"]) == ("0x1000",
                                                                                                2500)
    assert 2 <= report["instruction_uncertainty"] <= 6


def test_the_damaged_end_of_a_partial_span_is_not_joined_to_the_next(write):
    first, second = loads([5]) + loads([6])[:11], loads([7])
    report = spe.report(write(spe.perf_data(spe.span(0, len(first), 5), spe.auxtrace(first + second))))
    assert (report["records"], report["total_latency_sum"], report["skipped_bytes"]) == (2, 12, 11)


def try_report(path):
    done = process.pmuctl("spe", "report", "--json", path, status=None)
    assert done.returncode in (0, 1), done.stderr
    if done.returncode:
        assert str(path) in done.stderr and not done.stdout
        return None
    return json.loads(done.stdout)


def test_a_file_cut_at_any_byte_gives_a_count_or_an_error(write):
    one = loads([3], timestamp=1)
    whole = spe.perf_data(spe.comm(7, 7), spe.auxtrace(one * 3), spe.auxtrace(one * 2, 1),
                          midr=spe.NEOVERSE_N1)
    for size in range(0, len(whole), 3):
        report = try_report(write(whole[:size]))
        if whole[:size].count(one):
            assert report["records"] == whole[:size].count(one), size
        assert not report or report["missing_bytes"] > 0, size
    for size in range(1, 3 * len(one)):
        report = try_report(write((one * 3)[:size]))
        assert (report["records"], report["skipped_bytes"]) == divmod(size, len(one))


def test_reading_goes_on_after_a_damaged_perf_record(write):
    chunks = [spe.auxtrace(loads([latency] * 4), offset=1000 * latency) for latency in (1, 2, 3)]
    path = write(spe.perf_data(chunks[0], b"\xff" * 8 + chunks[1][8:], chunks[2]))
    report = spe.report(path)
    assert (report["total_latency_sum"], report["skipped_bytes"]) == (16, len(chunks[1]))
    assert f"skipped {len(chunks[1])} bytes" in process.pmuctl("spe", "report", path).stderr


def test_the_file_of_a_killed_perf_is_read_to_its_end(write):
    whole = spe.perf_data(spe.auxtrace(SOURCES))
    assert spe.report(write(whole[:48] + bytes(8) + whole[56:]))["records"] == 10


@pytest.mark.parametrize("data, message", [
    (b"", "is empty"),
    (b"A quick note that is not a recording, quite clearly.\n" * 40, "neither a perf.data nor raw SPE"),
    (gzip.compress(random.Random(1).randbytes(20000)), "neither a perf.data nor raw SPE"),
    (b"2ELIFREP" + bytes(200), "other byte order"),
    (b"PERFILE2" + bytes(200), "header is damaged"),
    (spe.perf_data().replace(b"\x04\0\0\0\0\0\0\0\x09", b"\x01\0\0\0\0\0\0\0\x09"), "without Arm SPE data"),
], ids=["empty", "text", "gzip", "big-endian", "zeros", "intel-pt"])
def test_other_files_are_refused(write, data, message):
    assert message in process.pmuctl("spe", "report", write(data), status=1).stderr


def test_wrong_usage(tmp_path):
    assert "No such file" in process.pmuctl("spe", "report", tmp_path / "absent", status=1).stderr
    assert "not a file" in process.pmuctl("spe", "report", tmp_path, status=1).stderr
    for arguments in (["a", "b"], ["--json", "--prometheus"], ["--cpu=nonsense"]):
        process.pmuctl("spe", "report", *arguments, status=2)
