"""python3 -m dashboards FOLDER: writes the dashboards to grafana/ there, and the rules to prometheus/."""
import json
import sys
from pathlib import Path

from . import compare, fleet, health, host, latency, metric, rules, suspects, workloads
from .grafana import TITLES


def write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def kustomization() -> str:
    """It is here because kustomize reads no file above its own folder."""
    dashboards = "".join(f"  - {{name: {uid.replace('pmu', 'pmu-exporter')}, files: [grafana/{uid}.json],\n"
                         '     options: {labels: {grafana_dashboard: "1"}}}\n' for uid in TITLES)
    return ("# Made by `make dashboards`. packaging/kubernetes takes its ConfigMaps from here.\n"
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
            "generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator:\n"
            "  - {name: pmu-exporter-rules, files: [prometheus/recording-rules.yml, prometheus/alerts.yml]}\n"
            + dashboards)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for module in (fleet, compare, host, workloads, suspects, metric, latency, health):
        dashboard = module.build()
        write(Path(sys.argv[1], "grafana", f"{dashboard['uid']}.json"),
              json.dumps(dashboard, indent=2) + "\n")
    write(Path(sys.argv[1], "prometheus/recording-rules.yml"), rules.build())
    write(Path(sys.argv[1], "kustomization.yaml"), kustomization())


main()
