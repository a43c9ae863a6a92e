"""make install, make uninstall and make run."""
import filecmp
import os
import re
import shutil

import pytest
import yaml

from support import paths, process


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def lend_objects(clone):
    """Spares compiling again: make then builds only what differs between the clone and this checkout."""
    for name in process.run("git", "ls-files", cwd=clone).stdout.splitlines():
        if (paths.ROOT / name).is_file() and filecmp.cmp(paths.ROOT / name, clone / name, shallow=False):
            shutil.copystat(paths.ROOT / name, clone / name)
    shutil.copytree(paths.BUILD / "obj/src", clone / "build/obj/src")


@pytest.mark.usefixtures("prefix")
def test_a_clone_installs_and_serves_after_it_is_gone(tmp_path, assert_serves):
    process.run("git", "clone", "--quiet", f"file://{paths.ROOT}", tmp_path / "clone")
    lend_objects(tmp_path / "clone")
    paths.make("-j2", "install", "BUILD=build", f"PREFIX={tmp_path}/prefix", cwd=tmp_path / "clone")
    assert process.run("git", "status", "--porcelain", cwd=tmp_path / "clone").stdout == ""
    shutil.rmtree(tmp_path / "clone")
    assert_serves(tmp_path / "prefix/bin/pmu-exporter")
    assert "neoverse-v2" in process.run(tmp_path / "prefix/bin/pmuctl", "list", "cpus", cwd="/").stdout


def test_the_unit_names_the_installed_paths(prefix):
    unit = (prefix / "lib/systemd/system/pmu-exporter.service").read_text()
    assert f"\nExecStart={prefix}/bin/pmu-exporter $ARGS\n" in unit
    assert f"\nEnvironmentFile=-{prefix}/etc/default/pmu-exporter\n" in unit
    assert (prefix / "etc/default/pmu-exporter").is_file()


def test_data_and_docs_are_installed_whole(prefix):
    for folder, place in (("config", "share"), ("dashboards", "share"), ("docs", "share/doc")):
        assert files_below(prefix / place / "pmu-exporter" / folder) == files_below(paths.ROOT / folder)


def test_the_kernel_modules_source_is_installed(prefix):
    tracked = process.run("git", "ls-files", cwd=paths.ROOT / "packaging/kmod").stdout.split()
    assert files_below(prefix / "share/pmu-exporter/kmod") == set(tracked)


def test_grafana_is_pointed_at_the_installed_dashboards(prefix):
    file = prefix / "share/pmu-exporter/dashboards/provisioning/dashboards/pmu-exporter.yml"
    provider, = yaml.safe_load(file.read_text())["providers"]
    assert provider["options"]["path"] == f"{prefix}/share/pmu-exporter/dashboards/grafana"


def test_a_program_builds_against_the_installed_header(prefix, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}
    flags = process.run("pkg-config", "--cflags", f"pmu_counter = {paths.VERSION}", env=env).stdout.split()
    process.run("cc", *flags, "-xc", "-o", tmp_path / "program", "-",
                input="#include <pmu_counter.h>\nint main(void) { return 0; }\n")


def test_reinstall_and_uninstall_keep_the_administrators_flags(tmp_path):
    stage = tmp_path / "a stage"
    flags = stage / "etc/default/pmu-exporter"
    paths.make("install", f"DESTDIR={stage}")
    assert str(stage) not in (stage / "usr/local/lib/systemd/system/pmu-exporter.service").read_text()
    flags.write_text('ARGS="--per-cpu=all"\n')
    paths.make("install", f"DESTDIR={stage}")
    paths.make("uninstall", f"DESTDIR={stage}")
    assert files_below(stage) == {"etc/default/pmu-exporter"}
    assert flags.read_text() == 'ARGS="--per-cpu=all"\n'


def test_make_run_serves(tmp_path):
    flags = f"ARGS=--web.listen-address=127.0.0.1:0 --path.runtime={tmp_path}"
    with process.Process("make", "-s", "run", flags, cwd=paths.ROOT, env={"MAKEFLAGS": ""}) as make:
        port = int(make.wait_for_log(r"listening on \S*:(\d+)\D", timeout=600)[1])
        assert re.search(r"^pmu_hardware_available [01]$", process.fetch(port).text, re.M)


def test_make_run_listens_on_this_host_alone():
    recipe = process.run("make", "-s", "-n", "run", cwd=paths.ROOT,
                         env={**os.environ, "MAKEFLAGS": ""}).stdout
    assert re.findall(r"--web.listen-address=(\S+)", recipe) == ["localhost:10074"]
