"""Runs a shell script on Debian's ARM kernel, with its real PMU driver, in QEMU.

    result = vm.run("start_daemon; busy; sleep 3; scrape busy")
    assert result.metrics("busy").value("pmu_ipc") == pytest.approx(0.5, rel=0.01)

Time in the guest is virtual: one instruction takes 2**shift ns and as many cycles, so the true IPC is known,
and idle time is skipped. The script's shell functions are in guest/run-job.sh.
"""
import base64
import contextlib
import dataclasses
import fcntl
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

from support import devicetree, initrd, paths, process
from support.metrics import Metrics

LOCK = Path(tempfile.gettempdir()) / "pmu-exporter-vm.lock"
NETWORK_MODULES = ("virtio_mmio", "failover", "net_failover", "virtio_net")
MACHINES = {"arm64": ("qemu-system-aarch64", "virt,gic-version=3", "neoverse-n1"),
            "armhf": ("qemu-system-arm", "virt,highmem=off", "cortex-a15"),
            "amd64": ("qemu-system-x86_64", "q35", "Nehalem")}


@dataclasses.dataclass
class Options:
    arch: str = "arm64"  # "armhf" is a Cortex-A15, with one CPU unless shift is None. "amd64" has no PMU
    kernel: str = os.environ.get("KERNEL", "")  # of initrd.OTHER_KERNELS; then there are no modules
    smp: int = 2  # at most 4
    memory: int = 1024  # MiB
    cpu: str = ""  # QEMU's model
    midr: int = 0  # another core's identity, such as 0x410fd4f1
    pmu: bool = True
    shift: int | None = 1  # None gives real time, and no instruction counts
    big_little: bool = False  # armv8_cortex_a55 on CPUs 0-1, armv8_cortex_a76 on 2-3
    nodes: str = ""  # source to add to the device tree
    programs: tuple = ("pmu-exporter", "pmuctl")  # ours, cross-built, in /bin
    peers: bool = False  # perf and prometheus-node-exporter in /bin
    put: dict = dataclasses.field(default_factory=dict)  # guest path: file or folder on the host
    files: dict = dataclasses.field(default_factory=dict)  # guest path: text or bytes
    libraries: bool = True  # add the shared libraries that the programs load
    modules: tuple = ()  # of Debian's kernel, loaded in order
    forward: dict = dataclasses.field(default_factory=dict)  # port on the host's loopback: guest's port
    random_addresses: bool = False  # slower: QEMU then translates each library anew for every process
    append: str = ""  # kernel arguments
    qemu: tuple = ()  # QEMU arguments
    timeout: int = 300  # real seconds, from the moment that it is this VM's turn


class Result:
    """What the script printed. result[NAME] is a section's text, and .times[NAME] the guest's uptime then."""

    def __init__(self, console):
        done = re.search(r"@@begin\n(.*)\n@@end (\d+)", console, re.S)
        assert done, f"the guest did not finish:\n{console[-6000:]}"
        self.output, self.status = done[1], int(done[2])
        self.sections, self.statuses, self.times = {}, {}, {}
        for part in self.output.split("\n@@section ")[1:]:
            heading, _, body = part.partition("\n")
            name, time = heading.rsplit(" ", 1)
            self.sections[name], _, status = body.partition("\n@@status ")
            self.times[name] = float(time)
            if status:
                self.statuses[name] = int(status.split()[0])

    def __getitem__(self, name):
        assert name in self.sections, f"no section {name!r} in:\n{self.output[-6000:]}"
        return self.sections[name]

    def metrics(self, name):
        assert self[name] and not self.statuses.get(name), f"the scrape {name!r} failed: {self[name]}"
        return Metrics(self[name])

    def file(self, name):
        assert self.statuses.get(name) == 0, self[name]
        return base64.b64decode(self[name])


@functools.cache
def compile_c(source, *flags, arch="arm64"):
    """Cross-compiles a C file, named from the project's root, and returns the program's path."""
    program = paths.BUILD / arch / "guest" / "".join([Path(source).stem, *map(str, flags)]).replace("/", "_")
    program.parent.mkdir(parents=True, exist_ok=True)
    process.run(f"{initrd.TRIPLETS[arch]}-gcc", f"--sysroot={initrd.sysroot(arch)}", "-O2", "-Wall",
                "-Wextra", "-Werror", "-D_GNU_SOURCE=1", "-pthread", "-Iinclude", "-Isrc", "-Itests",
                "-o", program, source, *flags, cwd=paths.ROOT)
    return program


def _pack(script, options, folder):
    tree = initrd.Tree(folder / "root", options.arch)
    tree.write("/job.sh", script)
    for name in options.programs:
        tree.put(paths.built(f"{options.arch}/{name}"), f"/bin/{Path(name).name}")
    for guest_path, source in options.put.items():
        tree.put(source, guest_path)
    for guest_path, content in options.files.items():
        tree.write(guest_path, content)
    if options.libraries:
        tree.add_own_libraries()
    if options.peers:
        tree.add_peers()
    tree.add_modules([*(NETWORK_MODULES if options.forward else ()), *options.modules])
    tree.pack(folder / "initrd")
    return folder / "initrd"


def _command(options, archive, folder):
    qemu, board, cpu = MACHINES[options.arch]
    cpu = (options.cpu or cpu) + (f",midr={options.midr:#x}" if options.midr else "")
    hangs_on_smp = options.arch == "armhf" and options.shift is not None
    smp = 1 if hangs_on_smp else 4 if options.big_little else options.smp
    command = [qemu, "-M", board, "-cpu", cpu + ("" if options.pmu else ",pmu=off"), "-smp", str(smp),
               "-m", str(options.memory), "-nographic", "-nic", "none", "-no-reboot"]
    if options.arch == "armhf" and options.pmu:
        command += ["-dtb", devicetree.edited(command, devicetree.armv7, folder)]
    elif options.big_little:
        command += ["-dtb", devicetree.edited(command, devicetree.big_little, folder)]
    elif options.nodes:
        command += ["-dtb", devicetree.edited(command, lambda source: source + options.nodes, folder)]
    if options.shift is not None:
        command += ["-icount", f"shift={options.shift},sleep=off"]
    if options.forward:
        rules = "".join(f",hostfwd=tcp:127.0.0.1:{host}-:{guest}" for host, guest in options.forward.items())
        command += ["-netdev", f"user,id=net,restrict=on{rules}", "-device", "virtio-net-device,netdev=net"]
    kernel = initrd.kernel_image(options.arch, options.kernel)
    console = "ttyS0" if options.arch == "amd64" else "ttyAMA0"
    arguments = f"console={console} quiet loglevel=0 panic=-1 cryptomgr.notests {options.append}"
    if not options.random_addresses:
        arguments += " norandmaps nokaslr"
    return [*command, "-kernel", kernel, "-initrd", archive, "-append", arguments, *options.qemu]


@contextlib.contextmanager
def _turn():
    """One VM at a time on the machine, whoever started it."""
    try:
        lock = os.open(LOCK, os.O_RDONLY)  # Linux refuses O_CREAT on another user's file in /tmp
    except FileNotFoundError:
        lock = os.open(LOCK, os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


@contextlib.contextmanager
def boot(script, **options):
    """Yields the running VM as a process.Process, whose log is the console. The options are Options'."""
    options = Options(**options)
    with tempfile.TemporaryDirectory(prefix="pmu-vm-") as name:
        command = _command(options, _pack(script, options, Path(name)), Path(name))
        # timeout(1) ends QEMU even if the tests are killed.
        with _turn(), process.Process("timeout", "--foreground", "-k5", options.timeout, *command) as guest:
            yield guest


def run(script, check=True, **options):
    """Runs the script to its end, and returns its Result. With `check` its exit status must be 0."""
    with boot(script, **options) as guest:
        with contextlib.suppress(subprocess.TimeoutExpired):
            guest.wait(options.get("timeout", Options.timeout) + 10)
        result = Result(guest.log)
    assert not check or result.status == 0, f"the script ended with {result.status}:\n{result.output[-6000:]}"
    return result


def run_under_systemd(script, root, put, **options):
    """run(), as a service in an initrd.systemd_root(). That is at /debian for `put` and `files`."""
    return run(script, programs=(), libraries=False, append="rdinit=/boot-systemd",
               put={"/boot-systemd": initrd.GUEST / "boot-systemd", "/debian": root, **put}, **options)
