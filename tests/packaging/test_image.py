"""The image under containerd on the real arm64 kernel, with what the DaemonSet grants, and the manifests."""
import json
import re
import shlex

import pytest
import yaml

from support import node, paths, pods, process, profiles, rules, vm
from support.prometheus import Prometheus

HZ = 1e9
WORK = {"shop/web-7d4b9c8f6d-x7k9p/app": 300, "data/kafka-0/broker": 600}  # millions of instructions
POD = pods.container(next(iter(WORK)), "cgroupfs")["path"].rpartition("/")[0]
CONTAINERDS_CAPABILITIES = ("CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP "
                            "NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE").split()


def run_exporter():
    """The DaemonSet's container, as the kubelet would ask for it."""
    pod = node.pod_spec()
    container, = pod["containers"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    granted = container["securityContext"]["capabilities"]["add"]
    return shlex.join([
        "ctr", "run", "--detach", "--log-uri=file:///tmp/daemon.log", "--read-only", "--seccomp",
        "--net-host",
        *(f"--cap-drop=CAP_{name}" for name in CONTAINERDS_CAPABILITIES if name not in granted),
        *(f"--cap-add=CAP_{name}" for name in granted),
        *(f"--mount=type=bind,src={sources[mount['name']]}/{mount.get('subPath', '')},"
          f"dst={mount['mountPath']},"
          f"options={'bind' if 'subPath' in mount else 'rbind'}:{'ro' if mount.get('readOnly') else 'rw'}"
          for mount in container["volumeMounts"]),
        node.IMAGE, "exporter", "pmu-exporter", *container["args"]])


def run_workload(name, millions):
    cgroup = pods.container(name, "cgroupfs")
    return f"""
        ctr run --detach --null-io --cgroup={cgroup['path']} \\
            --mount=type=bind,src=/work,dst=/work,options=bind \\
            {node.IMAGE} {name.split('/')[2]} /work/busybox sh -c \\
            '/work/known-work alone 1 {millions}; exec /work/busybox sleep 999'
        ln -s /var/log/pods/0.log /var/log/containers/{cgroup['log']}
        """


@pytest.fixture(scope="module")
def guest(image, tmp_path_factory):
    paths_ = " ".join(pods.container(name, "cgroupfs")["path"] for name in WORK)
    return node.run(f"""
        mkdir -p /run/pmu-exporter /var/log/containers; cp /bin/busybox /work
        {run_exporter()} || exit
        wait_ready
        {"".join(run_workload(*one) for one in WORK.items())}
        sleep 5; scrape done
        usage() {{ for cgroup in {paths_}; do head -n1 /sys/fs/cgroup$cgroup/cpu.stat; done; }}
        capture usage usage

        server=$(server); image=/proc/$server/root
        capture status cat /proc/$server/status
        capture mounts cat /proc/$server/mountinfo
        pmuctl() {{ $image/lib/ld-linux-aarch64.so.1 --library-path $image/lib $image/usr/bin/pmuctl "$@"; }}
        for time in first second; do
            capture $time pmuctl exclusive -- sh -c 'sleep 1; wget -qO- http://127.0.0.1:10074/metrics'
            sleep 1; scrape after_$time
        done

        pmuctl profile record --pod shop/web-7d4b9c8f6d-x7k9p -F 3989 -o /tmp/profile -- \\
            ctr run --rm --cgroup={POD}/brief --mount=type=bind,src=/work,dst=/app,options=bind \\
            {node.IMAGE} brief /app/busybox sh -c '/app/callers 12000; /app/busybox rm /app/callers'
        pmuctl profile record --all -o /tmp/all -- \\
            ctr task exec --exec-id=more app /work/known-work alone 1 100
        send profile /tmp/profile; send all /tmp/all
        """, image, tmp_path_factory.mktemp("node"), smp=1, timeout=600,
                    put={"/work/known-work": vm.compile_c("tests/vm/known_work.c", "-static"),
                         "/work/callers": vm.compile_c("tests/fixtures/profile/callers.c", "-static",
                                                       "-mbranch-protection=standard")})


def test_a_container_that_has_gone_keeps_its_names_in_a_profile_of_its_pod(guest, tmp_path):
    (tmp_path / "profile").write_bytes(guest.file("profile"))
    profiles.assert_callers_of_the_leaf(tmp_path / "profile")


def test_a_profile_of_the_host_knows_each_samples_workload(guest, tmp_path):
    (tmp_path / "all").write_bytes(guest.file("all"))
    stacks = profiles.folded(tmp_path / "all", "--workload=shop/web")
    assert "containerd" not in {stack[0] for stack in stacks}
    assert sum(value for stack, value in stacks.items() if stack[0] == "known-work") == pytest.approx(2e8,
                                                                                                      rel=0.1)


@pytest.mark.parametrize("place, workload", enumerate(["web", "kafka"]))
def test_containers_get_their_names_and_their_counts(guest, place, workload):
    name = list(WORK)[place]
    labels = dict(zip(("namespace", "pod", "container"), name.split("/")), workload=workload)
    counts = guest.metrics("done").by("pmu_cgroup_events_total", "event", **labels)
    seconds = int(guest["usage"].split()[2 * place + 1]) / 1e6
    print(f"{name}: {counts['cpu_cycles'] / HZ / seconds:.4f} of cpu.stat")
    assert counts["cpu_cycles"] / HZ == pytest.approx(seconds, rel=0.03)
    assert counts["inst_retired"] / counts["cpu_cycles"] == pytest.approx(0.5, rel=0.01)
    assert counts["inst_retired"] > WORK[name] * 1e6


def test_the_cgroups_add_up_to_the_node(guest):
    metrics = guest.metrics("done")
    assert metrics.total("pmu_cgroup_events_total", event="cpu_cycles") == \
        pytest.approx(metrics.value("pmu_events_total", event="cpu_cycles"), rel=0.02)


def test_the_pod_serves_without_privileges_and_can_write_nothing(guest):
    assert re.search(r"Uid:\s+65534\b.*CapPrm:\s+0+\n.*Seccomp:\s+2", guest["status"], re.S)
    assert node.writable_mounts(guest["mounts"]) == set()
    assert "level=warn" not in guest["daemon.log"]


@pytest.mark.parametrize("time", ["first", "second"])
def test_pmuctl_on_the_node_pauses_the_pod(guest, time):
    assert (guest.metrics(time).value("pmu_paused"),
            guest.metrics(f"after_{time}").value("pmu_paused")) == (1, 0)


def test_the_archive_has_an_image_for_each_architecture(image):
    index = json.loads(process.run("skopeo", "inspect", "--raw",
                                   f"oci-archive:{image}:{paths.VERSION}").stdout)
    own = process.run("dpkg", "--print-architecture").stdout.strip()
    assert {one["platform"]["architecture"] for one in index["manifests"]} == {"arm64", own}


def load(name):
    return yaml.safe_load((paths.ROOT / "packaging" / name).read_text())


def test_the_manifests_have_this_version_and_these_rules():
    chart = load("helm/pmu-exporter/Chart.yaml")
    assert chart["version"] == chart["appVersion"] == paths.VERSION
    assert node.pod_spec()["containers"][0]["image"] == f"pmu-exporter:{paths.VERSION}"
    assert load("kubernetes/operator/rules.yaml")["spec"]["groups"] == [
        group for file in sorted(rules.FILES) for group in yaml.safe_load(file.read_text())["groups"]]


def test_the_monitor_names_a_target_by_its_node_and_pool():
    endpoint, = load("kubernetes/operator/podmonitor.yaml")["spec"]["podMetricsEndpoints"]
    assert {"name": endpoint["port"], "containerPort": 10074} in node.pod_spec()["containers"][0]["ports"]
    steps = [{re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name): value
              for name, value in step.items()} for step in endpoint["relabelings"]]
    labels = {"namespace": "pmu-exporter", "pod": "pmu-exporter-b6fjt", "container": "pmu-exporter",
              "__meta_kubernetes_node_label_node_kubernetes_io_instance_type": "c8g.large"}
    targets = [{"targets": [f"127.0.0.1:{process.free_port()}"],
                "labels": {**labels, "__meta_kubernetes_pod_node_name": name, **more}}
               for name,
               more in (("a", {}), ("b", {"__meta_kubernetes_node_label_karpenter_sh_nodepool": "web"}))]
    with Prometheus(jobs=[{"job_name": "j", "static_configs": targets, "relabel_configs": steps}]) as server:
        found = process.wait_until(server.targets, "the targets")
    assert sorted((one["labels"] for one in found), key=str) == [
        {"instance": name, "job": "j", "node": name, "pool": pool} for name,
        pool in (("a", "c8g.large"), ("b", "web"))]
