"""A real Prometheus on loopback."""
import functools
import json
import os
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from support import paths, process

VERSIONS = ["2", "3"]


@functools.cache
def program(name, version):
    """prometheus or promtool. Version 2 is this machine's package, and 3 is Debian unstable's."""
    if version == "2":
        return name
    architecture = process.run("dpkg", "--print-architecture").stdout.strip()
    folder, = paths.script("unpack-packages", "--alone", f"{architecture}/sid", "prometheus", "promtool")
    return f"{folder}/usr/bin/{name}"


class Prometheus(process.Process):
    """Scrapes "HOST:PORT" targets as the job "pmu". Its first scrape comes about 5 s after its start."""

    def __init__(self, *targets, interval="1s", job=None, jobs=(), rule_files=(), port=None, storage=None,
                 program="prometheus"):
        """`job` adds keys, such as tls_config, to the job; `jobs` are further whole scrape_configs. `storage`
        is a folder for its data, which then outlasts it."""
        self._folder = tempfile.TemporaryDirectory(prefix="pmu-test-")
        folder = Path(self._folder.name)
        own = {"job_name": "pmu", "static_configs": [{"targets": list(targets)}], **(job or {})}
        config = {"global": {"scrape_interval": interval, "evaluation_interval": interval},
                  "rule_files": list(rule_files), "scrape_configs": [own, *jobs] if targets else list(jobs)}
        (folder / "prometheus.yml").write_text(json.dumps(config, default=str))
        self.port = port or process.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(program, f"--config.file={folder}/prometheus.yml",
                         f"--storage.tsdb.path={storage or folder / 'data'}",
                         f"--web.listen-address=127.0.0.1:{self.port}")
        try:
            self.wait_for_log("Server is ready to receive web requests")
        except BaseException:
            self.stop()
            raise

    def api(self, endpoint, **parameters):
        reply = process.fetch(self.port, f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert reply.status == 200, f"{endpoint} {parameters}: {reply.text}"
        return json.loads(reply.text)["data"]

    def query(self, expression, **parameters):
        """The instant vector, as a list of (labels, value). `time` names a moment other than now."""
        result = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def wait_for(self, expression, timeout=process.PATIENCE):
        """Returns query(expression) once it is not empty."""
        return process.wait_until(lambda: self.query(expression),
                                  lambda: f"{expression}; targets: {self.targets()}", timeout)

    def value(self, expression, timeout=process.PATIENCE):
        """Waits for an expression that gives one series, and returns its value."""
        (_, value), = self.wait_for(expression, timeout)
        return value

    def cpu_seconds(self, action):
        """What the server uses while `action` runs."""
        def used():
            return sum(map(int, Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]))

        before = used()
        action()
        return (used() - before) / os.sysconf("SC_CLK_TCK")

    def targets(self):
        """The active targets, each with "labels", "health" and "lastError"."""
        return self.api("targets")["activeTargets"]

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()
