"""A node in the VM: Debian with systemd, containerd and runc, and our own image. It has no network card."""
import shutil

import yaml

from support import initrd, paths, vm

MANIFESTS = paths.ROOT / "packaging/kubernetes"
IMAGE = f"localhost/pmu-exporter:{paths.VERSION}"
PACKAGES = ("systemd", "base-passwd", "dash", "mount", "containerd", "runc")


def pod_spec():
    """That of the DaemonSet. tests/platforms holds the chart's equal to it."""
    return yaml.safe_load((MANIFESTS / "daemonset.yaml").read_text())["spec"]["template"]["spec"]


def run(job, image, folder, arch="arm64", packages=(), put=None, files=None, **options):
    """Runs the script once containerd has the image, in the namespace k8s.io. Paths are the node's."""
    root = initrd.systemd_root(initrd.debian(arch, *PACKAGES, *packages), folder / "root")
    for module in ("overlay", "veth"):
        shutil.copy(*initrd.kernel_root(arch).glob(f"lib/modules/*/kernel/**/{module}.ko"), root)
    start = f"""
        export CONTAINERD_NAMESPACE=k8s.io
        touch /etc/hosts /etc/resolv.conf
        server() {{ grep -lx pmu-exporter /proc/*/comm | cut -d/ -f3; }}
        insmod /overlay.ko; insmod /veth.ko
        containerd >/tmp/containerd.log 2>&1 &
        retry test -S /run/containerd/containerd.sock
        ctr images import --base-name {IMAGE.partition(':')[0]} /image.tar || exit
        """
    return vm.run_under_systemd(
        start + job, root, arch=arch, memory=2560,
        put={f"/debian{path}": source for path, source in {"/image.tar": image, **(put or {})}.items()},
        files={f"/debian{path}": text for path, text in (files or {}).items()}, **options)


def writable_mounts(mountinfo):
    """Those of a container's mounts that are neither read-only nor its own."""
    mounts = {fields[4]: fields[5] for fields in map(str.split, mountinfo.strip().splitlines())}
    own = ("/proc", "/dev", "/etc/host", "/etc/resolv.conf", "/sys/firmware")
    return {path for path, options in mounts.items() if "ro" not in options.split(",")
            and not path.startswith(own) and path != "/run"}
