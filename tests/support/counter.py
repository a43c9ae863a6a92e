"""Programs that use pmu_counter.h, and its kernel module, for the ARM VMs."""
import shutil

from support import initrd, paths, process, vm

KERNEL, NO_DIRECT, OWN_SIGILL = 1, 2, 4
PATH_FLAGS = {"direct": 0, "read": NO_DIRECT}
ALLOW_DIRECT = "echo 1 > /proc/sys/kernel/perf_user_access\n"


def run(script, arch="arm64", put=None, programs=(), **options):
    """vm.run(), with `probe` (tests/vm/counter_probe.c) and the example in the guest."""
    put = {"/bin/probe": vm.compile_c("tests/vm/counter_probe.c", arch=arch),
           "/bin/measure_loop": vm.compile_c("examples/measure_loop.c", arch=arch), **(put or {})}
    return vm.run(script, arch=arch, put=put, programs=programs, **options)


def seen(result, name):
    """What the probe printed in that section, with its numbers as numbers."""
    assert result.statuses[name] == 0, result[name]
    pairs = (line.split("=", 1) for line in result[name].splitlines())
    return {key: int(value) if value.lstrip("-").isdigit() else value for key, value in pairs}


def build_module(folder, arch="armhf"):
    """Builds packaging/kmod in `folder` against Debian's headers for the VM's kernel, and returns the .ko."""
    release, = (path.name for path in initrd.kernel_root(arch).glob("lib/modules/*"))
    version = release.rsplit("-", 1)[0]
    series = ".".join(version.split(".")[:2])
    native = process.run("dpkg", "--print-architecture").stdout.strip()
    sources = initrd.debian(f"{arch}/{initrd.KERNEL_SUITE}", f"linux-headers-{release}",
                            f"linux-headers-{version}-common", alone=True)
    tools = initrd.debian(f"{native}/{initrd.KERNEL_SUITE}", f"linux-kbuild-{series}",
                          alone=True) / f"usr/lib/linux-kbuild-{series}"

    # The packages expect to lie in /usr, so join them in a tree of links.
    headers, common = folder / "headers", folder / "common"
    for tree, name in ((headers, release), (common, f"{version}-common")):
        tree.mkdir()
        for entry in (sources / f"usr/src/linux-headers-{name}").iterdir():
            is_native = entry.name in ("scripts", "tools")
            (tree / entry.name).symlink_to(tools / entry.name if is_native else entry)
    (common / "Makefile").unlink()
    shutil.copy(sources / f"usr/src/linux-headers-{version}-common/Makefile", common)
    (headers / "Makefile").unlink()
    (headers / "Makefile").write_text(f"include {common}/Makefile\n")

    module = shutil.copytree(paths.ROOT / "packaging/kmod", folder / "module")
    paths.make("-C", headers, f"M={module}", f"CROSS_COMPILE={initrd.TRIPLETS[arch]}-", "KCFLAGS=-Werror",
               f"CC={initrd.TRIPLETS[arch]}-gcc", "modules")
    # Its debug information is most of it, and slow to load in the guest.
    process.run(f"{initrd.TRIPLETS[arch]}-strip", "--strip-debug", module / "pmu_user_access.ko")
    return module / "pmu_user_access.ko"
