"""The packages, each built once."""
import pytest

from support import paths, process


def made(*arguments):
    """The files that a packaging target says that it made."""
    return [paths.ROOT / line for line in paths.make(*arguments).splitlines() if "/packages/" in line]


@pytest.fixture(scope="session")
def debs():
    return {path.stem.rpartition("_")[2]: path for path in made("deb")}


@pytest.fixture(scope="session")
def host_deb(debs):
    return debs[process.run("dpkg", "--print-architecture").stdout.strip()]


@pytest.fixture(scope="session")
def rpm():
    return made("rpm")[-1]


@pytest.fixture(scope="session")
def tarballs():
    return {path.name.removesuffix(".tar.gz").rpartition("-")[2]: path for path in made("dist")}


@pytest.fixture(scope="session")
def image():
    return made("image")[-1]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` has put everything."""
    folder = tmp_path_factory.mktemp("prefix")
    paths.make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture
def assert_serves(start_daemon):
    def check(program):
        metrics = start_daemon(program=program, cwd="/").scrape_until(lambda m: m.has("pmu_events_total"))
        assert metrics.one("pmu_exporter_build_info").labels["version"] == paths.VERSION
    return check
