"""Who holds what, in the real daemon and its opener. These tests need root."""
import json
import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support import paths, process, web

SYS_ADMIN, PERFMON = 1 << 21, 1 << 38
NOBODY = pwd.getpwnam("nobody").pw_uid
AS_A_USER = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]


@pytest.fixture(scope="module")
def public():
    """A folder in which any user can run the programs."""
    with tempfile.TemporaryDirectory(prefix="pmu-test-") as name:
        Path(name).chmod(0o755)
        shutil.copy(paths.daemon(), name)
        shutil.copy(paths.pmuctl(), name)
        yield Path(name)


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def capabilities(pid):
    return [int(status(pid)[name][0], 16) for name in ("CapPrm", "CapEff", "CapInh", "CapAmb")]


def opener_of(daemon):
    return int(process.run("pgrep", "-P", daemon.pid).stdout)


def has_ended(pid):
    try:
        return status(pid)["State"][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("launcher, flags, uid, kept", [
    ([], [], NOBODY, SYS_ADMIN | PERFMON),
    ([], ["--user=1234:99"], 1234, SYS_ADMIN | PERFMON),
    ([], ["--user=daemon"], pwd.getpwnam("daemon").pw_uid, SYS_ADMIN | PERFMON),
    (["setpriv", "--bounding-set=-all,+sys_admin,+setuid,+setgid"], [], NOBODY, SYS_ADMIN),
    (["setpriv", "--bounding-set=-all,+sys_admin"], ["--user=root"], 0, SYS_ADMIN),
    ([*AS_A_USER, "--inh-caps=+sys_admin,+net_raw", "--ambient-caps=+sys_admin,+net_raw"], [],
     4321, SYS_ADMIN),
], ids=["root", "numbers", "a name", "a container", "a container without SETUID", "a service"])
def test_only_the_opener_keeps_a_capability(start_daemon, public, launcher, flags, uid, kept):
    daemon = start_daemon(*flags, program=[*launcher, public / "pmu-exporter"])
    daemon.scrape_until(lambda metrics: metrics.has("pmu_events_total"))
    for thread in os.listdir(f"/proc/{daemon.pid}/task"):
        assert capabilities(thread) == [0, 0, 0, 0]
    opener = opener_of(daemon)
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if kept & PERFMON and paranoid <= 2:
        kept = PERFMON
    assert capabilities(opener) == [kept & capabilities("self")[0]] * 2 + [0, 0]
    for pid in (daemon.pid, opener):
        assert status(pid)["Uid"] == [str(uid)] * 4 and status(pid)["NoNewPrivs"] == ["1"]
        assert uid == 0 or "0" not in status(pid)["Gid"] + status(pid)["Groups"]


def test_the_opener_holds_its_channel_and_nothing_else(start_daemon):
    opener = opener_of(start_daemon())
    pipe, channel = sorted(os.readlink(fd) for fd in Path(f"/proc/{opener}/fd").iterdir())
    assert pipe.startswith("pipe:") and channel.startswith("socket:")
    assert f" {channel[8:-1]}\n" in Path("/proc/net/unix").read_text()


@pytest.mark.parametrize("launcher, flags, message", [
    ([], ["--user=no-such-user"], "no user 'no-such-user'"),
    (["setpriv", "--bounding-set=-all,+sys_admin"], [], "--user=root"),
])
def test_it_never_serves_as_root_by_accident(tmp_path, launcher, flags, message):
    assert message in process.run(*launcher, paths.daemon(), "--web.listen-address=127.0.0.1:0", *flags,
                                  f"--path.runtime={tmp_path}", status=1, timeout=process.PATIENCE).stderr


def test_the_server_ends_with_the_opener(start_daemon):
    daemon = start_daemon()
    os.kill(opener_of(daemon), signal.SIGKILL)
    assert daemon.wait() == 1 and "opener" in daemon.log


def test_the_opener_ends_with_the_server(start_daemon):
    daemon = start_daemon()
    opener = opener_of(daemon)
    daemon.signal(signal.SIGKILL)
    process.wait_until(lambda: has_ended(opener))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_to_the_whole_group(start_daemon, number):
    daemon = start_daemon(start_new_session=True)
    os.killpg(daemon.pid, signal.SIGHUP)
    daemon.wait_for_log("reload")
    assert daemon.get().status == 200 and not has_ended(opener_of(daemon))
    os.killpg(daemon.pid, number)
    assert daemon.wait() == 0


def test_the_opener_reads_no_file_that_another_user_could_have_swapped(start_daemon, tmp_path):
    folder = tmp_path / "theirs"
    folder.mkdir()
    daemon = start_daemon(web.write_config(folder / "web.yml", basic_auth_users={"ann": web.bcrypt("old")}))
    os.chown(folder, NOBODY, -1)
    web.write_config(folder / "web.yml", basic_auth_users={"ann": web.bcrypt("new")})
    assert daemon.get(headers=web.login(password="new")).status == 401
    assert "Permission denied" in daemon.log
    os.chown(folder, 0, -1)
    assert daemon.get(headers=web.login(password="new")).status == 200


@pytest.mark.parametrize("owner, result", [(0, "success"), (4321, "failure")])
def test_root_starts_with_any_config_and_reloads_its_own(start_daemon, tmp_path, owner, result):
    (tmp_path / "table.json").write_text('{"version": 1, "extends": "auto"}')
    os.chown(tmp_path, owner, -1)
    daemon = start_daemon(f"--pmu-config={tmp_path}/table.json")
    daemon.signal(signal.SIGHUP)
    daemon.scrape_until(lambda metrics: metrics.value("pmu_exporter_reloads_total", result=result) == 1)


@pytest.mark.parametrize("owner, result", [(0, "success"), (4321, "failure")])
@pytest.mark.parametrize("relative", [False, True])
def test_a_link_through_a_users_folder_is_not_followed(start_daemon, tmp_path, owner, result, relative):
    (tmp_path / "secret.json").write_text('{"version": 1, "extends": "auto"}')
    (tmp_path / "home").mkdir()
    (tmp_path / "home/table.json").symlink_to("../secret.json")
    os.chown(tmp_path / "home", owner, -1)
    (tmp_path / "table.json").symlink_to("home/table.json" if relative else tmp_path / "home/table.json")
    daemon = start_daemon(f"--pmu-config={tmp_path}/table.json")
    daemon.signal(signal.SIGHUP)
    daemon.scrape_until(lambda metrics: metrics.value("pmu_exporter_reloads_total", result=result) == 1)


def test_the_opener_passes_the_generic_events_of_a_hybrid_host(start_daemon, public):
    sysfs = public / "sys"
    for name, text in {"devices/system/cpu/online": "0", "devices/system/cpu/possible": "0",
                       "bus/event_source/devices/software/type": "1",
                       "bus/event_source/devices/cpu_core/type": "4",
                       "bus/event_source/devices/cpu_core/cpus": "0"}.items():
        (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
        (sysfs / name).write_text(f"{text}\n")
    assert start_daemon(f"--path.sysfs={sysfs}").scrape_until(lambda m: m.has("pmu_events_total"))


def test_an_ordinary_user_can_neither_take_the_lock_nor_open_it(start_daemon, public):
    daemon = start_daemon()
    done = process.run(*AS_A_USER, public / "pmuctl", "exclusive", f"--path.runtime={daemon.runtime}", "--",
                       "echo", "ran", status=1)
    assert "Run as root" in done.stderr and not done.stdout
    assert "Permission denied" in process.run(*AS_A_USER, "cat", daemon.runtime / "lock", status=1).stderr


def test_a_lock_that_root_made_goes_to_the_services_user(start_daemon, public):
    runtime = public / "run"
    runtime.mkdir(0o700)
    os.chown(runtime, 4321, 4321)
    with process.Process(paths.pmuctl(), "exclusive", f"--path.runtime={runtime}", "--", "sh", "-c",
                         "echo started; exec sleep 600") as holder:
        holder.wait_for_log("started")
        daemon = start_daemon(f"--path.runtime={runtime}", program=[
            *AS_A_USER, "--inh-caps=+sys_admin", "--ambient-caps=+sys_admin", public / "pmu-exporter"])
        assert daemon.scrape().value("pmu_paused") == 1
    daemon.scrape_until(lambda metrics: metrics.value("pmu_paused") == 0)


def test_a_pmu_of_probes_is_left_out_and_the_rest_goes_on(tmp_path):
    config = tmp_path / "probes.json"
    config.write_text(json.dumps({"version": 1, "extends": "auto",
                                  "events": {"traced": {"pmu": "tracepoint", "code": 1}}}))
    with process.Daemon(f"--pmu-config={config}") as daemon:
        assert daemon.scrape().has("pmu_events_total", event="context_switches")
        assert "traced is not served for tracepoint: it may not be opened" in daemon.log
