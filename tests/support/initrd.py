"""The guest's files: busybox, what a test asks for, and only the libraries that those load."""
import functools
import re
import shutil
import subprocess
from pathlib import Path

from support import paths, process

GUEST = Path(__file__).parent / "guest"
BASE_PACKAGES = ("systemd", "base-passwd", "dash", "diffutils", "dpkg", "init-system-helpers", "libc-bin",
                 "perl-base")
TRIPLETS = {"arm64": "aarch64-linux-gnu", "armhf": "arm-linux-gnueabihf"}
KERNEL_PACKAGES = {"arm64": "linux-image-arm64", "armhf": "linux-image-armmp", "amd64": "linux-image-amd64"}
KERNEL_SUITE = "bookworm"  # Linux 6.1, on any host
OTHER_KERNELS = {"5.10": ("bullseye", "linux-image-arm64"), "6.12": ("trixie", "linux-image-arm64"),
                 "newest": ("trixie-backports", "linux-image-arm64"),
                 "newest-16k": ("trixie-backports", "linux-image-arm64-16k")}
PEERS = ("usr/bin/perf", "usr/bin/prometheus-node-exporter")


@functools.cache
def debian(arch, *packages, alone=False):
    """A folder with Debian packages unpacked in it, and unless `alone` their dependencies."""
    return Path(paths.script("unpack-packages", *(["--alone"] if alone else []), arch, *packages)[0])


@functools.cache
def sysroot(arch):
    return Path(paths.script("sysroot", arch)[0])


def kernel_root(arch):
    """The kernel's package, with boot/ and lib/modules/."""
    return debian(f"{arch}/{KERNEL_SUITE}", KERNEL_PACKAGES[arch], alone=True)


def kernel_image(arch, name):
    """`name` is of OTHER_KERNELS; any other gives that of KERNEL_SUITE."""
    suite, package = OTHER_KERNELS.get(name, (None, None))
    root = debian(f"{arch}/{suite}", package, alone=True) if suite else kernel_root(arch)
    image, = [*root.glob("boot/vmlinuz-*"), *root.glob("usr/lib/modules/*/vmlinuz")]
    return image


def systemd_root(source, root):
    """Copies a folder from debian() that has systemd and base-passwd, and makes it fit to boot."""
    # Every megabyte slows the boot. "5.*" is all of Perl beyond perl-base.
    unused = shutil.ignore_patterns("DEBIAN", "doc", "man", "locale", "gconv", "5.*", "libperl.*", "libdb-*")
    shutil.copytree(source, root, symlinks=True, ignore=unused)
    for folder in ("dev", "proc", "run", "sys", "tmp", "var/tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in ("passwd", "group"):
        shutil.copy(source / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    (root / "etc/machine-id").write_text("0123456789abcdef" * 2 + "\n")
    (root / "etc/os-release").write_text("ID=debian\n")
    return root


def root_for_package(deb, root, *more):
    """Debian with systemd, dpkg, `more`, and nothing else but what the package says that it depends on."""
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", process.run("dpkg-deb", "-f", deb, "Depends").stdout)
    source = debian("arm64", *BASE_PACKAGES, *depends, *more)
    systemd_root(source, root)
    (root / "var/lib/dpkg/info").mkdir(exist_ok=True)
    owners = {line.split()[0] for line in (source / "DEBIAN/owners").read_text().splitlines()}
    for owner in owners:
        (root / f"var/lib/dpkg/info/{owner.partition('=')[0]}.list").touch()
    stanza = ("Package: {}\nVersion: {}\nStatus: install ok installed\nArchitecture: arm64\n"
              "Maintainer: -\nDescription: -\n\n")
    (root / "var/lib/dpkg/status").write_text("".join(stanza.format(*owner.split("=")) for owner in owners))
    return root


def is_program(path):
    with open(path, "rb") as file:
        header = file.read(20)
    linked, arm = (b"\2\0", b"\3\0"), (b"\x28\0", b"\xb7\0")
    return header[:4] == b"\x7fELF" and header[16:18] in linked and header[18:20] in arm


class Tree:
    """A folder that becomes the guest's root."""

    def __init__(self, top, arch):
        self.top, self.arch = top, arch
        for folder in ("proc", "sys", "dev", "tmp", "run", "lib"):
            (top / folder).mkdir(parents=True)
        (top / "tmp").chmod(0o1777)
        self.put(debian(arch, "busybox-static", alone=True) / "bin/busybox", "/bin/busybox")
        self.put(GUEST / "init", "/init")
        self.put(GUEST / "run-job.sh", "/run-job.sh")
        self.write("/etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
        self.write("/etc/group", "root:x:0:\nnogroup:x:65534:\n")

    def _place(self, guest_path):
        target = self.top / str(guest_path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def write(self, guest_path, content):
        self._place(guest_path).write_bytes(content.encode() if isinstance(content, str) else content)

    def put(self, source, guest_path):
        if Path(source).is_dir():
            shutil.copytree(source, self._place(guest_path), symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, self._place(guest_path))

    def add_libraries(self, root, programs):
        for library in paths.script("needed-libraries", root, *programs):
            self.put(library, f"/lib/{Path(library).name}")

    def add_own_libraries(self):
        """Adds what the programs put here so far load."""
        files = [path for path in self.top.rglob("*") if path.is_file() and not path.is_symlink()]
        self.add_libraries(sysroot(self.arch), filter(is_program, files))

    def add_peers(self):
        root = debian(self.arch, "linux-perf", "prometheus-node-exporter")
        for program in PEERS:
            self.put(root / program, f"/bin/{Path(program).name}")
        self.add_libraries(root, [root / program for program in PEERS])

    def add_modules(self, names):
        """The kernel's own modules, which init loads in this order."""
        for position, name in enumerate(names):
            module, = kernel_root(self.arch).glob(f"lib/modules/*/kernel/**/{name}.ko")
            self.put(module, f"/modules/{position:02}-{name}.ko")

    def pack(self, archive):
        with open(archive, "wb") as output:
            subprocess.run("find . | cpio -o -H newc -R 0:0 --quiet", shell=True, check=True, cwd=self.top,
                           stdout=output)
