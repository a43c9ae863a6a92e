"""The chart and the manifests under a real API server on loopback, and a real kubelet in an x86 VM.

KUBERNETES names a folder with etcd, helm, kube-apiserver, kubectl and kubelet.
"""
import contextlib
import json
import os
import secrets
from pathlib import Path

import pytest
import yaml

from support import initrd, manual, node, paths, process, rules

CHART = paths.ROOT / "packaging/helm/pmu-exporter"
OPERATOR = node.MANIFESTS / "operator"


def tool(name):
    assert os.environ.get("KUBERNETES"), "run `make test-platforms`, which installs these programs"
    return Path(os.environ["KUBERNETES"]) / name


def rendered(*flags):
    text = process.run(tool("helm"), "template", "pmu-exporter", CHART, "--namespace=pmu-exporter",
                       *flags).stdout
    return [one for one in yaml.safe_load_all(text) if one]


def of_kind(objects, kind):
    one, = (one for one in objects if one["kind"] == kind)
    return one


def test_the_chart_and_the_manifests_are_the_same():
    def essence(objects):
        def part(one):
            if one["kind"] == "PrometheusRule":
                return sorted(one["spec"]["groups"], key=lambda group: group["name"])
            if one["kind"] == "DaemonSet":
                return one["spec"]["template"]["spec"]
            return {**one, "spec": {**one.get("spec", {}), "selector": None}, "metadata": None}
        return {(one["kind"], one["metadata"]["name"], one["metadata"].get("namespace")): part(one)
                for one in objects if one["kind"] != "Namespace"}

    manifests = [one for folder in (node.MANIFESTS, OPERATOR)
                 for one in yaml.safe_load_all(process.run(tool("kubectl"), "kustomize", folder).stdout)]
    assert essence(rendered("--api-versions=monitoring.coreos.com/v1")) == essence(manifests)


def test_the_charts_values_reach_the_pod_and_the_alert():
    objects = rendered("--api-versions=monitoring.coreos.com/v1", "--set=image.digest=sha256:12",
                       "--set=grafanaUrl=https://grafana.example/,runbookUrl=https://wiki.example/a#b",
                       "--set=extraArgs={--uncore},capabilities={PERFMON}")
    container, = of_kind(objects, "DaemonSet")["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"pmu-exporter:{paths.VERSION}@sha256:12"
    assert container["args"][-1] == "--uncore"
    assert container["securityContext"]["capabilities"]["add"] == ["PERFMON", "SETUID", "SETGID"]
    links = of_kind(objects, "PrometheusRule")["spec"]["groups"][-1]["rules"][-1]["annotations"]
    assert links["dashboard_url"].startswith("https://grafana.example/d/pmu-suspects?")
    assert links["runbook_url"] == "https://wiki.example/a#b"


def definition(kind):
    """Stands in for the Operator's own, and takes any spec."""
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.monitoring.coreos.com"},
            "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                     "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                         "openAPIV3Schema": {"type": "object", "properties": {"spec": anything}}}}]}}


@pytest.fixture
def cluster(tmp_path):
    """Runs kubectl or helm against a new API server."""
    client, peer = (f"http://127.0.0.1:{process.free_port()}" for _ in range(2))
    port, token = process.free_port(), secrets.token_hex()
    process.run("openssl", "genrsa", "-out", tmp_path / "key", "2048")
    (tmp_path / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    (tmp_path / "config").write_text(json.dumps({
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{port}",
                                               "certificate-authority": f"{tmp_path}/apiserver.crt"}}],
        "users": [{"name": "u", "user": {"token": token}}], "current-context": "x",
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}]}))

    def run(program, *arguments, **options):
        return process.run(tool(program), *arguments,
                           env={"KUBECONFIG": tmp_path / "config", "HOME": tmp_path},
                           **options)

    with contextlib.ExitStack() as stack:
        stack.enter_context(process.Process(
            tool("etcd"), f"--data-dir={tmp_path}/etcd", f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"))
        server = stack.enter_context(process.Process(
            tool("kube-apiserver"), f"--etcd-servers={client}", "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={tmp_path}",
            f"--token-auth-file={tmp_path}/tokens", "--authorization-mode=RBAC",
            f"--service-account-key-file={tmp_path}/key",
            f"--service-account-signing-key-file={tmp_path}/key",
            "--service-account-issuer=test", "--disable-admission-plugins=ServiceAccount"))
        process.wait_until(lambda: run("kubectl", "get", "--raw=/readyz", status=None).stdout == "ok",
                           lambda: server.log[-2000:], 180)
        yield run


def add_operator(cluster):
    for kind in ("PodMonitor", "PrometheusRule"):
        cluster("kubectl", "create", "-f-", input=json.dumps(definition(kind)))
    cluster("kubectl", "wait", "--for=condition=Established", "crd", "--all")


def assert_prometheus_may_discover(cluster):
    for resource in ("pods", "nodes"):
        cluster("kubectl", "auth", "can-i", "watch", resource, "--namespace=pmu-exporter",
                "--as=system:serviceaccount:monitoring:prometheus-k8s")


def test_an_api_server_accepts_the_manifests(cluster):
    assert cluster("kubectl", "apply", "--validate=strict", "-k", node.MANIFESTS).stderr == ""
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": json.loads(cluster(
        "kubectl", "get", "daemonset/pmu-exporter", "-npmu-exporter",
        "-ojsonpath={.spec.template.spec}").stdout)}
    assert pod["spec"]["containers"][0]["imagePullPolicy"] == "IfNotPresent"
    create = ("kubectl", "create", "--dry-run=server", "--validate=strict", "-npmu-exporter", "-f-")
    cluster(*create, input=json.dumps(pod))
    assert "unknown field" in cluster(*create, input=json.dumps(pod).replace("subPath", "subpath"),
                                      status=1).stderr
    add_operator(cluster)
    cluster("kubectl", "apply", "--validate=strict", "-k", OPERATOR)
    assert_prometheus_may_discover(cluster)


def test_an_api_server_accepts_the_chart_with_and_without_the_operator(cluster):
    release = ("pmu-exporter", CHART, "--namespace=pmu-exporter")
    cluster("helm", "install", *release, "--create-namespace")
    add_operator(cluster)
    cluster("helm", "upgrade", *release)
    cluster("kubectl", "apply", "--dry-run=server", "--server-side", "--force-conflicts", "--validate=strict",
            "-f-",
            input=cluster("helm", "get", "manifest", "pmu-exporter", "--namespace=pmu-exporter").stdout)
    names = cluster("kubectl", "get", "prometheusrule/pmu-exporter", "-npmu-exporter",
                    "-ojsonpath={.spec.groups[*].name}").stdout.split()
    assert names == [group["name"] for file in rules.FILES
                     for group in yaml.safe_load(file.read_text())["groups"]]
    assert_prometheus_may_discover(cluster)


def static_pod(name, namespace, spec):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
                       "spec": spec})


@pytest.mark.parametrize("driver", ["cgroupfs", "systemd"])
def test_a_kubelet_runs_the_pod_to_ready(driver, tmp_path):
    """The VM has no PMU, so the containers have names and no counts."""
    spec = of_kind(rendered("--set=image.repository=localhost/pmu-exporter"),
                   "DaemonSet")["spec"]["template"]["spec"]
    (tmp_path / "pause/usr/bin").mkdir(parents=True)
    (tmp_path / "pause/usr/bin/pmu-exporter").write_text("#!/usr/bin/busybox sh\nexec /usr/bin/busybox sleep "
                                                         "9999\n")
    (tmp_path / "pause/usr/bin/pmu-exporter").chmod(0o755)
    process.run("cp", initrd.debian("amd64", "busybox-static", alone=True) / "bin/busybox",
                tmp_path / "pause/usr/bin")
    process.run("python3", paths.ROOT / "packaging/image/archive.py", tmp_path / "pause.tar", "1",
                f"amd64={tmp_path}/pause")
    files = {
        "/manifests/exporter.json": static_pod("pmu-exporter", "pmu-exporter", spec),
        "/manifests/web.json": static_pod("web", "shop",
                                          {"containers": [{"name": "app", "image": "localhost/pause:1"}]}),
        "/etc/cni/net.d/pods.conflist": json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [
            {"type": "ptp",
             "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}),
        "/etc/containerd/config.toml": f"""version = 2
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "localhost/pause:1"
            disable_apparmor = true
            cni.bin_dir = "/usr/lib/cni"
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
            runtime_type = "io.containerd.runc.v2"
            options.SystemdCgroup = {json.dumps(driver == "systemd")}
            """,
        "/etc/kubelet.json": json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "staticPodPath": "/manifests",
            "cgroupDriver": driver, "address": "127.0.0.1", "readOnlyPort": 10255, "resolvConf": "",
            "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
            "localStorageCapacityIsolation": False, "makeIPTablesUtilChains": False,
            "evictionHard": {"memory.available": "10Mi"}, "imageGCHighThresholdPercent": 100})}
    result = node.run("""
        hostname node-1; ip address add 10.88.1.1/32 dev lo
        mount -t tmpfs tmpfs /sys/firmware/acpi # as efivars is mounted on a real node
        ctr images import --base-name localhost/pause /pause.tar
        kubelet --config=/etc/kubelet.json --node-ip=10.88.1.1 >/tmp/kubelet.log 2>&1 &
        pods() { wget -qO- http://127.0.0.1:10255/pods; }
        for _ in $(seq 100); do
            sleep 2
            [ "$(pods 2>&1 | grep -o '"ready":true' | wc -l)" != 2 ] || break
        done
        capture pods pods
        capture log sh -c 'grep ^[EF] /tmp/kubelet.log | tail -n20; cat /var/log/containers/pmu*'
        server=$(server)
        capture mounts cat /proc/$server/mountinfo
        capture metrics nsenter -t $server -n wget -qO- http://127.0.0.1:10074/metrics
        """, paths.ROOT / paths.make("image").splitlines()[-1], tmp_path, "amd64",
                      ["containernetworking-plugins"],
                      {"/usr/bin/kubelet": tool("kubelet"), "/pause.tar": tmp_path / "pause.tar"}, files,
                      shift=None, timeout=900)
    ready = {pod["metadata"]["name"] for pod in json.loads(result["pods"])["items"]
             for condition in pod["status"].get("conditions", ()) if condition["type"] == "Ready"
             and condition["status"] == "True"}
    assert ready == {"pmu-exporter-node-1", "web-node-1"}, result["log"]
    assert node.writable_mounts(result["mounts"]) == set()
    metrics = result.metrics("metrics")
    web = metrics.one("pmu_cgroup_info", namespace="shop", pod="web-node-1", container="app", workload="web")
    assert web.labels["cgroup"].startswith("/kubepods.slice/" if driver == "systemd" else "/kubepods/")
    assert metrics.has("pmu_cgroup_info", workload="pmu-exporter")
    assert metrics.value("pmu_cgroups", state="unnamed") == 2


def test_the_manuals_commands(cluster, tmp_path):
    """With a registry on loopback."""
    registry = f"127.0.0.1:{process.free_port()}"
    (tmp_path / "registry.yml").write_text(yaml.dump({
        "version": "0.1", "http": {"addr": registry}, "storage": {"inmemory": {}}}))
    (tmp_path / ".config/containers").mkdir(parents=True)
    (tmp_path / ".config/containers/registries.conf").write_text(
        f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n')
    env = {**os.environ, "PATH": f"{tool('')}:{os.environ['PATH']}", "KUBECONFIG": tmp_path / "config",
           "REGISTRY": registry}
    add_operator(cluster)
    with process.Process("docker-registry", "serve", tmp_path / "registry.yml") as server:
        server.wait_for_log("listening on")
        for step in manual.steps("cluster"):
            home = {} if step.command.startswith("make") else {"HOME": tmp_path}
            done = process.run("bash", "-c", step.command, env={**env, **home}, cwd=paths.ROOT, status=None)
            step.check(done.returncode, done.stderr + done.stdout)
            if step.command.startswith("helm install"):
                cluster("helm", "uninstall", "pmu-exporter", "-n", "pmu-exporter")
