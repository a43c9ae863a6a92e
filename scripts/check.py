#!/usr/bin/python3
"""Runs the project's checks, one on each core, and ends with the total of their tests.

    check.py STAGE...    `check` and `test` stand for the stages of those make targets, `all` for CI's
"""
import concurrent.futures
import dataclasses
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parent.parent
BUILD = os.environ.get("BUILD", "build")
LOGS = ROOT / BUILD / "logs"
CORES = len(os.sched_getaffinity(0))
STAGE_LIMIT = "40m"
CMOCKA_PROGRESS = re.compile(r"\[( RUN +| +OK |=+|  PASSED  )\]")

Counts = tuple[int, int]  # passed, failed


def add_up(pattern: str, log: str) -> int:
    return sum(map(int, re.findall(pattern, log, re.M)))


def count_cmocka(log: str) -> Counts:
    return (add_up(r"^\[  PASSED  \] (\d+) test", log),
            add_up(r"^\[  (?:FAILED |SKIPPED) \] (?:.*: )?(\d+) test", log))


def count_pytest(log: str) -> Counts:
    summary = "".join(re.findall(r"^\d+ \w+.* in [\d.]+s.*$", log, re.M)[-1:])
    return add_up(r"(\d+) passed", summary), add_up(r"(\d+) (?:failed|error|skipped|xfailed)", summary)


def count_fuzzers(log: str) -> Counts:
    return len(re.findall(r"^fuzz_\S+: Done", log, re.M)), len(re.findall(r"^fuzz_\S+: FAILED", log, re.M))


@dataclasses.dataclass
class Stage:
    name: str
    command: list[str]
    after: tuple[str, ...] = ()
    count: Callable[[str], Counts] | None = None
    sets: tuple[str, ...] = ("test", "all")


def make(*arguments: str) -> list[str]:
    return ["make", "-s", "-k", f"-j{CORES}", "--output-sync=target", *arguments]


def pytest(*paths: str) -> list[str]:
    return [sys.executable, "-m", "pytest", "-q", "--durations=8", *(f"tests/{path}" for path in paths)]


EVERY_SET = ("check", "test", "all")
QUICK_FILES = [f"e2e/test_{name}.py" for name in (
    "config_editor", "convert", "eval", "layers", "manual", "simulated_hosts", "table_commands", "uncore")]


# In order of priority. The VM takes longest, on one core, so it starts first and the rest go beside it.
STAGES = [
    Stage("build-arm", make("arm64", "armhf")),
    Stage("build", make("all", "sim-programs", "unit-programs"), sets=EVERY_SET),
    Stage("vm", pytest("vm"), ("build-arm", "build"), count_pytest),
    Stage("unit", make("-j1", "unit"), ("build",), count_cmocka, EVERY_SET),
    Stage("e2e-quick", pytest(*QUICK_FILES), ("build",), count_pytest, ("check",)),
    Stage("unit-asan", make("-j1", "unit-asan"), (), count_cmocka),
    Stage("e2e", pytest("e2e"), ("build", "build-arm"), count_pytest),
    Stage("packaging", pytest("packaging"), ("build", "vm"), count_pytest),
    Stage("conformance", pytest("conformance"), ("build",), count_pytest, sets=("all",)),
    Stage("fuzz", make("fuzz-briefly"), (), count_fuzzers, sets=("all",)),
    Stage("debian-13", ["scripts/build-on-debian", "trixie"], sets=("all",)),
    Stage("lint", make("-j1", "lint-installed"), sets=("all",)),
]


def run(stage: Stage) -> Counts:
    """A stage that fails without a failed test, or that should have tests and ran none, is one failure."""
    start, log = time.monotonic(), LOGS / f"{stage.name}.log"
    with open(log, "w") as output:
        child = subprocess.Popen(["timeout", "--foreground", STAGE_LIMIT, *stage.command], cwd=ROOT,
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    text = log.read_text(errors="replace")
    passed, failed = stage.count(text) if stage.count else (0, 0)
    if status or (stage.count and not passed):
        failed = max(failed, 1)
    report = f"{stage.name:<12} {'FAILED' if failed else 'ok':<7}{time.monotonic() - start:5.0f} s"
    report += f"{usage.ru_utime + usage.ru_stime:6.0f} s of CPU"
    if stage.count:
        report += f"   {passed} of {passed + failed} tests"
    if failed:
        lines = [line for line in text.splitlines() if not CMOCKA_PROGRESS.match(line)]
        report = "\n".join([f"--- {log}", *lines[-200:], "---", report])
    print(report, flush=True)
    return passed, failed


def choose(names: list[str]) -> list[Stage]:
    known = [*EVERY_SET, *(stage.name for stage in STAGES)]
    if not names or not set(names) <= set(known):
        sys.exit(f"{__doc__}\nThe stages are: {' '.join(known)}")
    return [stage for stage in STAGES if not {stage.name, *stage.sets}.isdisjoint(names)]


def run_all(waiting: list[Stage]) -> Counts:
    running: dict[concurrent.futures.Future[Counts], Stage] = {}
    results: list[Counts] = []
    with concurrent.futures.ThreadPoolExecutor(CORES) as pool:
        while waiting or running:
            unfinished = {stage.name for stage in (*waiting, *running.values())}
            for stage in [stage for stage in waiting if unfinished.isdisjoint(stage.after)]:
                if len(running) < CORES:
                    waiting.remove(stage)
                    running[pool.submit(run, stage)] = stage
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                del running[future]
                results.append(future.result())
    return sum(passed for passed, _ in results), sum(failed for _, failed in results)


def give_back_build_folder() -> None:
    """Under sudo, leaves nothing of root's in the user's checkout."""
    owner = ROOT.stat()
    if os.geteuid() == 0 and os.environ.get("SUDO_UID") == str(owner.st_uid):
        subprocess.call(["chown", "-hR", f"{owner.st_uid}:{owner.st_gid}", ROOT / BUILD])


def main() -> int:
    stages, start = choose(sys.argv[1:]), time.monotonic()
    for name in ("MAKEFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    LOGS.mkdir(parents=True, exist_ok=True)
    print(f"Running {', '.join(stage.name for stage in stages)}; the logs are in {LOGS}", flush=True)
    try:
        passed, failed = run_all(stages)
    finally:
        give_back_build_folder()
    print(f"{'in all':<19} {time.monotonic() - start:5.0f} s")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
