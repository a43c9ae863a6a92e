"""python3 -m dashboards FOLDER: writes the dashboards to grafana/ there, and the rules to prometheus/."""
import json
import sys
from pathlib import Path

from . import compare, fleet, health, host, latency, metric, rules, suspects, workloads


def write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for module in (fleet, compare, host, workloads, suspects, metric, latency, health):
        dashboard = module.build()
        write(Path(sys.argv[1], "grafana", f"{dashboard['uid']}.json"),
              json.dumps(dashboard, indent=2) + "\n")
    write(Path(sys.argv[1], "prometheus/recording-rules.yml"), rules.build())


main()
