"""pmu-exporter and pmuctl on the simulated kernel. A scenario is a dict, which docs/simulation.md describes.

    with sim.Daemon({"preset": "v2", "cpus": 8, "speed": 20}, "--per-cpu=all") as daemon:
        daemon.act(offline=3)
        daemon.scrape_until(lambda metrics: metrics.value("pmu_cpus") == 7)
"""
import json
import os
import tempfile
from pathlib import Path

from support import paths, process


class Host:
    """A scenario's folder. A program started with .env writes sys/ and proc/ there, and .flags name them."""

    def __init__(self, scenario):
        self._folder = tempfile.TemporaryDirectory(prefix="pmu-sim-")
        self.root = Path(self._folder.name)
        self.root.chmod(0o755)
        file = self.root / "scenario.json"
        file.write_text(json.dumps({**scenario, "root": str(self.root)}))
        self.env = {"PMU_SIM_SCENARIO": str(file)}
        self.flags = [f"--path.sysfs={self.root}/sys", f"--path.procfs={self.root}/proc"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._folder.cleanup()


class Daemon(process.Daemon):
    """process.Daemon on a simulated host."""

    def __init__(self, scenario, *flags, env=None, program=None, **options):
        self.host = Host(scenario)
        self._commands = 0
        logs = [f"--path.container-logs={self.host.root}/var/log/containers"] * ("--kubernetes" in flags)
        super().__init__(*self.host.flags, *logs, *flags, program=program or paths.built("sim/pmu-exporter"),
                         env={**self.host.env, **(env or {})}, **options)

    def act(self, **action):
        """Does an action now. Returns the kernel's state after it: seconds, truth[event], descriptors..."""
        commands = os.open(self.host.root / "commands", os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(commands, True)
        with open(commands, "w") as stream:
            print(json.dumps(action), file=stream)
        self._commands += 1

        def reply():
            assert self.running, self.log
            file = self.host.root / "reply.json"
            state = json.loads(file.read_text()) if file.exists() else {}
            return state if state.get("commands") == self._commands else None
        return process.wait_until(reply, f"the reply to {action}")

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.host.__exit__(*exception)


def _run(program, scenario, arguments, options):
    words = [str(word) for word in arguments]
    end = words.index("--") if "--" in words else len(words)
    with Host(scenario) as host:
        env = {**os.environ, **host.env, **options.pop("env", {})}
        return process.run(paths.built(program), *words[:end], *host.flags, *words[end:], env=env, **options)


def pmuctl(scenario, *arguments, **options):
    """process.pmuctl() on a simulated host, for a subcommand that takes --path.sysfs."""
    return _run("sim/pmuctl", scenario, arguments, options)


def run_daemon(scenario, *flags, **options):
    """Runs a daemon that is expected to exit by itself."""
    return _run("sim/pmu-exporter", scenario, flags, options)
