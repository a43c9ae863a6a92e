"""Saved runs for pmuctl report and compare."""
import json
import struct

from support import process, sim


def record(path, seconds=30, *flags, **scenario):
    sim.pmuctl({"preset": "v2", "cpus": 4, "speed": 0, **scenario}, "record", "-o", path, "--interval=1s",
               f"--duration={seconds}", f"--path.runtime={path.parent}/none", *flags)
    return path


def compare(*arguments, status=0):
    return json.loads(process.pmuctl("compare", "--json", *arguments, status=status).stdout)


def report(*arguments):
    return json.loads(process.pmuctl("report", "--json", *arguments).stdout)


def stat_json(path, runs, core="neoverse-v2", **more):
    """As `stat --repeat --json` writes it. Each run is {event: count}, with "metrics" if it has any."""
    def result(run):
        events = {name: count for name, count in run.items() if name != "metrics"}
        metrics = {"ipc": run["inst_retired"] / run["cpu_cycles"], **run.get("metrics", {})}
        return {"elapsed_seconds": run["cpu_cycles"] / 2e9, "exit_status": 0, **more,
                "cores": [{"core": core, "events": events, "metrics": metrics}]}

    path.write_text(json.dumps({"command": ["a"], **result(runs[0]), "runs": list(map(result, runs))}))
    return path


def aperf_data(texts):
    """perf_stat.bin, with a record each second."""
    def text(string):
        return struct.pack("<Q", len(string)) + string.encode()

    return b"".join(struct.pack("<II", 11, 0) + text(f"2026-01-05T10:00:{second:02}.123456789Z") + text(lines)
                    for second, lines in enumerate(texts))
