"""The Debian and RPM packages and the unit in them, as far as this machine can judge them."""
import os
import re

import pytest

from support import paths, process


@pytest.fixture(scope="module")
def unpacked(host_deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("deb")
    process.run("dpkg-deb", "-x", host_deb, root)
    return root


def test_lintian_reports_no_error(debs):
    report = process.run("lintian", "--allow-root", "--fail-on=error", *debs.values(), timeout=600)
    assert not re.search("^E:", report.stdout, re.M)


def test_every_package_holds_all_the_installed_data(prefix, debs, rpm, tarballs, tmp_path):
    data = [path for path in (prefix / "share/pmu-exporter").rglob("*") if path.is_file()]
    assert {"dashboards", "config", "kmod"} <= {part for path in data for part in path.parts}
    listings = [["dpkg-deb", "--contents", deb] for deb in debs.values()]
    listings += [["rpm", "--root", tmp_path, "-qlp", rpm], ["tar", "-tf", tarballs["arm64"]]]
    for command in listings:
        listed = process.run(*command).stdout
        assert [path for path in data if f"/{path.relative_to(prefix)}\n" not in listed] == [], command


def test_the_packaged_daemon_serves(unpacked, assert_serves):
    assert_serves(unpacked / "usr/bin/pmu-exporter")


def assert_has_dashboards(root):
    process.run("diff", "-r", paths.ROOT / "dashboards", root / "usr/share/pmu-exporter/dashboards")


def test_the_deb_has_the_dashboards_and_rules(unpacked):
    assert_has_dashboards(unpacked)


def test_apt_can_meet_the_dependencies(host_deb):
    plan = process.run("apt-get", "install", "--simulate", "--reinstall", host_deb).stdout
    assert "Inst pmu-exporter" in plan


def test_systemd_finds_no_fault_in_the_units(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    env = {**os.environ, "MANPATH": f"{prefix}/share/man"}
    done = process.run("systemd-analyze", "verify", *units, env=env)
    assert (len(units), done.stdout, done.stderr) == (3, "", "")


def test_the_exposure_is_at_most_two(unpacked):
    report = process.run("systemd-analyze", "security", "--offline=true",
                         *unpacked.rglob("pmu-exporter.service")).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_the_rpm_installs_serves_and_keeps_edited_flags(rpm, tmp_path, assert_serves):
    command = ["rpm", "--root", tmp_path, "--nodeps", "--noscripts"]
    flags = tmp_path / "etc/default/pmu-exporter"
    assert "libmicrohttpd.so" in process.run("rpm", "--root", tmp_path, "-qp", "--requires", rpm).stdout
    process.run(*command, "--install", rpm)
    assert_serves(tmp_path / "usr/bin/pmu-exporter")
    assert_has_dashboards(tmp_path)
    flags.write_text("ARGS=--uncore\n")
    process.run(*command, "--upgrade", "--replacepkgs", rpm)
    assert flags.read_text() == "ARGS=--uncore\n"
    process.run(*command, "--erase", "pmu-exporter")
    assert [path.name for path in tmp_path.rglob("*pmu*")] == ["pmu-exporter.rpmsave"]
