"""Pods on a simulated node."""
import hashlib
import uuid


def container(name):
    """The members of a simulated cgroup for NAMESPACE/POD/CONTAINER, or for a path."""
    if name.startswith("/"):
        return {"path": name}
    namespace, pod, own = name.split("/")
    uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{pod}.{namespace}")).replace("-", "_")
    id = hashlib.sha256(name.encode()).hexdigest()
    return {"path": f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid}.slice/"
                    f"cri-containerd-{id}.scope", "log": f"{pod}_{namespace}_{own}-{id}.log"}


def generated_name(workload, version, draw):
    """As a Deployment names a pod."""
    template = "".join("456789bcdf"[byte % 10] for byte in hashlib.sha256(version.encode()).digest()[:10])
    return f"{workload}-{template}-{''.join(draw.choices('bcdfghjklmnpqrstvwxz2456789', k=5))}"
