"""Runs what the start and task pages show: here on simulated hosts, and in the VM under systemd."""
import contextlib
import os

import pytest

from support import initrd, manual, paths, process, profiles, sim, vm

SERVERS = ("make simulate", "prometheus ")
SIMULATED = {"preset": "v2", "cpus": 2, "functions": profiles.FUNCTIONS, "speed": 0}


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.steps("", [page])])
def test_on_this_machine(page, tmp_path):
    """They run in a network of their own, where their ports are free. `sudo` leads to a simulated host."""
    paths.built("sim/pmu-exporter")
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(sim.Host(SIMULATED))
        network = stack.enter_context(process.Process("unshare", "--net", "sh", "-c",
                                                      "ip link set lo up; echo up; exec sleep 900"))
        network.wait_for_log("up")
        prelude = f"""
            sudo() {{ if [ "$3" = record ]; then PMU_SIM_SCENARIO={host.env['PMU_SIM_SCENARIO']} \\
                {paths.built('sim/pmuctl')} "${{@:2}}" {' '.join(host.flags)}; else "$@"; fi; }}
            PATH={paths.pmuctl().parent}:$PATH; cd {paths.ROOT if page == 'start' else tmp_path}
            """
        stack.callback(process.run, "rm", "-rf", paths.ROOT / "build/prometheus.yml",
                       paths.ROOT / "build/data")
        for step in manual.steps("", [page]):
            shell = ("nsenter", "--net", f"--target={network.pid}", "bash", "-c", prelude + step.command)
            if step.command.startswith(SERVERS):
                server = stack.enter_context(process.Process(*shell, start_new_session=True))
                stack.callback(os.killpg, server.pid, 15)
                process.wait_until(lambda: step.is_shown_by(server.log), lambda: server.log)
                continue
            done = process.run(*shell, status=None)
            if step.command.startswith("promtool"):
                process.wait_until(lambda: step.is_shown_by(process.run(*shell).stdout), step.command)
            else:
                step.check(done.returncode, done.stderr + done.stdout)


def script_for(place):
    return "".join(f"capture {place}{number} sh /steps/{place}{number}\n"
                   + "wait_ready\n" * ("pmu-exporter" in step.command and "systemctl" in step.command)
                   for number, step in enumerate(manual.steps(place)))


@pytest.fixture(scope="module")
def guest(debs, tarballs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    files = {f"/steps/{place}{number}": step.command for place in ("host", "tarball")
             for number, step in enumerate(manual.steps(place))}
    for minute in range(20):
        web = {"namespace": "shop", "workload": "web"}
        files[f"/var/lib/pmu-profile/20261230T22{minute:02}00Z-60s.pb.gz"] = profiles.pprof(
            [(["lookup"], 10 if minute < 10 else 20, web), (["render"], 30, web)], 60)
    put = {f"/work/{path.name}": path for path in (debs["arm64"], tarballs["arm64"])}
    put["/work/app"] = vm.compile_c("tests/fixtures/profile/callers.c", "-g", "-DROUNDS=20000")
    put["/work/known-work"] = vm.compile_c("tests/vm/known_work.c")
    job = f"""
        cd /work
        script() {{ printf '#!/bin/sh\\n%s\\n' "$2" >$1; chmod +x $1; }}
        script /usr/bin/sudo 'exec "$@"'
        script old 'exec ./known-work alone 1 100'; script new 'exec ./known-work alone 1 103'
        mkdir -p /usr/local/bin /var/cache/apt /var/lib/apt/lists /var/log/apt
        echo 127.0.0.1 localhost >/etc/hosts
        {script_for("host")}
        /usr/bin/dpkg --purge pmu-exporter >/dev/null
        {script_for("tarball")}
        """
    return vm.run_under_systemd(
        job, initrd.root_for_package(debs["arm64"], folder / "root", "apt", "curl"), smp=1, timeout=600,
        put={f"/debian{path}": source for path, source in put.items()},
        files={f"/debian{path}": content for path, content in files.items()})


@pytest.mark.parametrize("name, step", [(f"{place}{number}", step) for place in ("host", "tarball")
                                        for number, step in enumerate(manual.steps(place))],
                         ids=lambda value: getattr(value, "command", value))
def test_on_an_arm_host(guest, name, step):
    step.check(guest.statuses[name], guest[name])
