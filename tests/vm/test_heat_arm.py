"""`heat record` with the real ARM PMU driver, where a cycle is a nanosecond."""
import re

import pytest

from support import heat, vm

MS = 60
PRELUDE = f"""
record() {{
    name=$1
    shift
    capture $name "$@" /phases {MS} </dev/null
    send $name.trace /tmp/heat.trace
    rm -f /tmp/heat.trace
}}
cd /tmp
"""


def run(script, arch="arm64", **options):
    program = vm.compile_c("tests/fixtures/heat/phases.c", arch=arch)
    return vm.run(PRELUDE + script, arch=arch, programs=("pmuctl",), put={"/phases": program},
                  random_addresses=True, **options)


def bands(result, name):
    assert result.statuses[name] == 0, result[name]
    return heat.two_bands(heat.Trace(result.file(f"{name}.trace").decode()), result[name], fewest=20)


def check_weights_and_times(result, name, per_ns):
    edges = [float(word) for word in re.search(r"phases (\S+) (\S+) (\S+)", result[name]).groups()]
    for band, start, end in zip(bands(result, name), edges, edges[1:]):
        assert sum(sample.weight for sample in band) == pytest.approx((end - start) * 1e9 * per_ns, rel=0.1)
        assert (band[0].seconds, band[-1].seconds) == pytest.approx((start, end), abs=0.006)


@pytest.fixture(scope="module")
def server():
    return run("""
        record cycles pmuctl heat record --
        record instructions pmuctl heat record -e INST_RETIRED -c 3000000 --
        echo '{"version": 1, "extends": "auto", "events": {"ticks": {"code": "0x11"}}}' >own.json
        record own pmuctl heat record --pmu-config own.json -e ticks -c 500000 --
        record all pmuctl heat record --all --
        cp /phases old && cp /bin/busybox new
        record replaced pmuctl heat record -- sh -c './old "$1"; mv new old'
        capture absent pmuctl heat record -e l1d_cache_refill -- true
        capture misspelt pmuctl heat record -e inst_retierd -- true
        capture refused su nobody -s /bin/sh -c 'pmuctl heat record -- true'
        sysctl -qw kernel.perf_event_paranoid=2
        record user su nobody -s /bin/sh -c 'pmuctl heat record -- "$0" "$1"'
    """, smp=1)


def test_cycles_are_the_default(server):
    assert "samples of cpu_cycles" in server["cycles"]
    check_weights_and_times(server, "cycles", per_ns=1)


def test_another_event_of_the_table(server):
    """QEMU notices an overflow of instructions late, so their total is right but not their addresses."""
    samples = heat.Trace(server.file("instructions.trace").decode()).samples
    assert sum(sample.weight for sample in samples) == pytest.approx(2 * MS * 1e6 * 0.5, rel=0.15)


def test_an_event_of_the_users_table(server):
    check_weights_and_times(server, "own", per_ns=1)


def test_the_whole_host_with_the_kernels_names(server):
    check_weights_and_times(server, "all", per_ns=1)
    blocks = heat.Trace(server.file("all.trace").decode()).blocks
    assert any(block.module == "[kernel]" and block.name != "[unknown]" for block in blocks)


def test_a_file_that_was_replaced_keeps_its_names(server):
    bands(server, "replaced")


def test_an_ordinary_user(server):
    assert server.statuses["refused"] == 1 and "perf_event_paranoid" in server["refused"]
    assert "kernel is left out" in server["user"]
    bands(server, "user")


def test_an_event_that_cannot_count_is_refused(server):
    assert server.statuses["absent"] == 1 and "does not implement" in server["absent"]
    assert server.statuses["misspelt"] == 1 and "nearest is 'inst_retired'" in server["misspelt"]


def test_both_pmus_of_big_little():
    result = run("record little pmuctl heat record -- taskset -c 0\n"
                 "record big pmuctl heat record -- taskset -c 3", big_little=True)
    for name in ("little", "big"):
        assert "samples of cpu_cycles" in result[name]
        check_weights_and_times(result, name, per_ns=1)


def test_armv7_with_thumb_code():
    result = run("record cycles pmuctl heat record --", arch="armhf")
    assert "samples of cpu_cycles" in result["cycles"]
    assert all(band[0].block.address % 2 == 0 for band in bands(result, "cycles"))
