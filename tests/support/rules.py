"""The shipped rules under `promtool test rules`."""
import json

import yaml

from support import paths, process

FOLDER = paths.ROOT / "dashboards/prometheus"
FILES = [FOLDER / "recording-rules.yml", FOLDER / "alerts.yml"]  # in the order in which they must run


def expect(expression, samples, minute):
    """`samples` is all that the expression may give then, as {labels: value}."""
    return {"eval_time": f"{minute}m", "expr": expression,
            "exp_samples": [{"labels": labels, "value": value} for labels, value in samples.items()]}


def check(promtool, folder, inputs, expected, alerts=(), interval="1m", files=FILES, **options):
    """Fails unless each of `expected`, made by expect(), holds. `options` are for process.run()."""
    order = [group["name"] for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    case = {"interval": interval, "input_series": inputs, "promql_expr_test": expected,
            "alert_rule_test": alerts}
    test = dict(rule_files=files, group_eval_order=order, evaluation_interval=interval, tests=[case])
    (folder / "test.yml").write_text(json.dumps(test, default=str))
    process.run(promtool, "test", "rules", folder / "test.yml", **options)
