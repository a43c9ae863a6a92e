"""Pods on a simulated node."""
import hashlib
import uuid


def container(name, driver="systemd"):
    """The members of a simulated cgroup for NAMESPACE/POD/CONTAINER, or for a path."""
    if name.startswith("/"):
        return {"path": name}
    namespace, pod, own = name.split("/")
    uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{pod}.{namespace}"))
    id = hashlib.sha256(name.encode()).hexdigest()
    path = (f"/kubepods/burstable/pod{uid}/{id}" if driver == "cgroupfs" else
            f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid.replace('-', '_')}.slice/"
            f"cri-containerd-{id}.scope")
    return {"path": path, "log": f"{pod}_{namespace}_{own}-{id}.log"}


def generated_name(workload, version, draw):
    """As a Deployment names a pod."""
    template = "".join("456789bcdf"[byte % 10] for byte in hashlib.sha256(version.encode()).digest()[:10])
    return f"{workload}-{template}-{''.join(draw.choices('bcdfghjklmnpqrstvwxz2456789', k=5))}"
