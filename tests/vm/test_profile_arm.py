"""`profile record` on the real arm64 kernel, on a core that signs its return addresses."""
import pytest

from support import process, profiles, vm

SOURCE, SIGNED = "tests/fixtures/profile/callers.c", ("-g", "-mbranch-protection=standard")
ROUNDS = 12000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    program = vm.compile_c(SOURCE, *SIGNED)
    process.run("aarch64-linux-gnu-strip", program, "-o", folder / "stripped")
    build_id = process.run("readelf", "-n", program).stdout.partition("Build ID: ")[2].split()[0]
    guest = vm.run(f"""
        record() {{ name=$1; shift
                    pmuctl profile record -F 3989 -o /tmp/p "$@" || exit; send $name /tmp/p; }}
        record signed -- /stripped {ROUNDS}
        record signed_leaf -- /signed-leaf {ROUNDS}
        record dwarf --unwind dwarf --buffer 16M -- /frameless {ROUNDS}
        record cut -- /frameless 300
        record ipc -e ipc -- /stripped {ROUNDS}

        echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir /box /sys/fs/cgroup/box
        record container --cgroup /box -- sh -c 'echo 0 >/sys/fs/cgroup/box/cgroup.procs
            exec unshare -mpf sh -c "
            mount -t tmpfs none /box && mv /static /box/app && exec chroot /box /app {ROUNDS}"'
        """, smp=1, cpu="max,pauth-impdef=on", programs=("pmuctl",), random_addresses=True, put={
        "/stripped": folder / "stripped",
        f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug": program,
        "/signed-leaf": vm.compile_c(SOURCE, "-mbranch-protection=pac-ret+leaf"),
        "/frameless": vm.compile_c(SOURCE, *SIGNED, "-fomit-frame-pointer"),
        "/static": vm.compile_c(SOURCE, *SIGNED, "-static")})
    for name in guest.sections:
        (folder / name).write_bytes(guest.file(name))
    return folder


@pytest.mark.parametrize("name", ["signed", "signed_leaf", "dwarf", "container"])
def test_a_frameless_leaf_has_its_three_callers(files, name):
    profiles.assert_callers_of_the_leaf(files / name, within=0.05 if name == "dwarf" else 0.03)
    report = profiles.report(files / name)
    assert (report["event"], report["notes"]) == ("cpu_cycles", [])
    assert report["functions"]["leaf"]["total_share"] > 0.85


def test_a_debug_file_gives_inlined_functions(files):
    assert profiles.report(files / "signed")["functions"]["stir"]["self_share"] > 0.3


def test_callers_without_frame_records_are_noticed(files):
    assert "cut short" in profiles.report(files / "cut")["notes"][0]


def test_a_metric_from_two_counters(files):
    """QEMU notices an overflow of instructions late, so only the ratio of the whole is held."""
    assert profiles.report(files / "ipc")["metrics"]["ipc"] == pytest.approx(0.5, rel=0.05)
