"""A day of 192 bursty CPUs at 15 s, simulated: its size, the recorder's memory, and its report."""
import re
import tempfile
import time
from pathlib import Path

from support import browser, paths, process, sim
from support.fleet import HEALTHY, MEMORY_BOUND

SPEED, DAY = 300, 86400
WORK = {"rhythm": "bursty", "busy": HEALTHY, "rest": MEMORY_BOUND, "busy_seconds": 20, "rest_seconds": 5}


def private_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def main():
    with tempfile.TemporaryDirectory() as name, \
            sim.Host({"preset": "v2", "cpus": 192, "speed": SPEED, "workload": WORK}) as host:
        file, page_file = Path(name, "day.pmu"), Path(name, "day.html")
        with process.Process(paths.built("sim/pmuctl"), "record", "-o", file, f"-d{DAY}", "--interval=15s",
                             f"--path.runtime={name}/none", *host.flags, env=host.env) as recorder:
            memory = []
            for share in (0.1, 0.8):
                time.sleep(share * DAY / SPEED)
                memory.append(private_kib(recorder.pid))
            assert recorder.wait(DAY / SPEED) == 0
            intervals = int(re.search(r"wrote (\d+)", recorder.log)[1])
        pmuctl, start = paths.pmuctl(), time.monotonic()
        process.run(pmuctl, "report", file, "-o", page_file)
        written = time.monotonic() - start
        with browser.Browser() as page:
            page.open(page_file)
            drawn = page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(() => "
                                  "done(performance.now()))))")
            charts = len(page.find_all("canvas"))
        print("| | |\n|---|---:|")
        print(f"| The file, of {intervals:,} intervals | {file.stat().st_size / 1e6:.1f} MB |")
        print(f"| The recorder's private memory, after 2.4 and 21.6 hours | {memory[0]:,} and {memory[1]:,} "
              "KiB |")
        print(f"| Writing the report | {written:.2f} s |")
        print(f"| Drawing its {charts} charts in Chromium | {drawn / 1000:.2f} s |")


if __name__ == "__main__":
    main()
