#!/usr/bin/python3
"""Prints docs/series.md, from the table in which the daemon declares its series."""
import re
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "src/expose/series.def"
ROW = re.compile(r'SERIES\(\w+, "(\w+)", (\w+), ([A-Z |]+), "([\w,]*)", "(.*)"\)')
HEAD = """# Every series

`make docs` writes this page from `src/expose/series.def`. [The daemon's reference](metrics.md) explains
the labels and how to query the series. [Cores](cores.md) lists the gauges `pmu_<metric>` and
`pmu_cpu_<metric>`. The collector is the name to give `collect[]` or `exclude[]`."""


def main() -> None:
    print(HEAD)
    for line in TABLE.read_text().splitlines():
        if heading := re.fullmatch(r"/\* (.*) \*/", line):
            print(f"\n## {heading[1]}\n\n| Series | Type | Collector | Meaning |\n|---|---|---|---|")
        elif row := ROW.fullmatch(line):
            name, kind, collectors, labels, meaning = row.groups()
            series = f"{name}{{{labels}}}" if labels else name
            print(f"| `{series}` | {kind.lower()} | {collectors.lower().replace(' |', ',')} | {meaning} |")


if __name__ == "__main__":
    main()
