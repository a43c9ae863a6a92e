#!/usr/bin/python3
"""Prints a built-in table, made from its vendor's file as config/vendors.json describes.

    make_table.py NAME FOLDER...    each FOLDER may hold vendors' files: Arm's telemetry, or perf's arch/arm64

The table holds what differs from the one that it extends. It takes codes and formulas, and no text.
"""
import ast
import json
import math
import os
import random
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PMUCTL = ROOT / os.environ.get("BUILD", "build") / "pmuctl"
Json = dict[str, Any]

TOPDOWN = [f"topdown_{part}_ratio"
           for part in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")]

# Vendors' names for ours, where more than "topdown_" and "_ratio" differs.
RENAMED = {
    "frontend_stalled_cycles": "frontend_stall_ratio",
    "backend_stalled_cycles": "backend_stall_ratio",
    "branch_misprediction_ratio": "branch_miss_ratio",
    "itlb_walk_ratio": "itlb_miss_ratio",
    "dtlb_walk_ratio": "dtlb_miss_ratio",
    "integer_dp_percentage": "integer_ops_ratio",
    "scalar_fp_percentage": "float_ops_ratio",
    "sve_all_percentage": "sve_ops_ratio",
    **{f"{kind}_percentage": f"{kind}_ops_ratio"
       for kind in ("load", "store", "simd", "branch", "crypto")},
    **{
        f"{level}_cache_{what}": f"{level}_{what}"
        for level in ("l1i", "l1d") for what in ("mpki", "miss_ratio")},
    "ll_cache_read_mpki": "llc_read_mpki",
    "ll_cache_read_miss_ratio": "llc_read_miss_ratio",
    "retired_fraction": TOPDOWN[0],
    "slots_lost_misspeculation_fraction": TOPDOWN[1], }

# Ours are of all refills, whatever a vendor's own L2 metrics leave out.
WITH_FETCHES = {"l2_mpki": "1000 * (l2d_cache_refill + l2i_cache_refill) / inst_retired",
                "l2_miss_ratio": "(l2d_cache_refill + l2i_cache_refill) / (l2d_cache + l2i_cache)"}


def pmuctl(*arguments: object, text: str = "") -> Json:
    done = subprocess.run([PMUCTL, *map(str, arguments)], input=text, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    table: Json = json.loads(done.stdout)
    return table


def expand(name: str, metrics: Json) -> ast.expr:
    """The metric's formula, with other metrics written out."""
    class Inliner(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return expand(node.id, metrics) if node.id in metrics else node

    text = metrics[name]["formula"].lower().replace("#slots", "slots")
    formula: ast.expr = Inliner().visit(ast.parse(text, mode="eval").body)
    return formula


def without_percent(node: ast.expr) -> ast.expr | None:
    """The formula with its factor of 100 taken out, or None if it has none."""
    if isinstance(node, ast.Constant) and node.value == 100:
        return ast.Constant(1)
    if not isinstance(node, ast.BinOp):
        return None
    left, right = without_percent(node.left), without_percent(node.right)
    if isinstance(node.op, ast.Add | ast.Sub):
        return ast.BinOp(left, node.op, right) if left and right else None
    if isinstance(node.op, ast.Mult) and right:
        return node.left if isinstance(right, ast.Constant) else ast.BinOp(node.left, node.op, right)
    if isinstance(node.op, ast.Mult) and isinstance(left, ast.Constant):
        return node.right
    return left and ast.BinOp(left, node.op, node.right)


def names_in(formula: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(formula)) if isinstance(node, ast.Name)} - {"slots"}


def evaluate(formula: str, slots: float) -> float:
    """The same name always has the same count."""
    counts = {name: random.Random(name).uniform(1, 2) for name in names_in(formula)}
    return float(eval(formula, {"__builtins__": {}, "slots": slots}, counts))


def vendor_formulas(vendor: Json, ours: Json) -> dict[str, str]:
    """By our names."""
    formulas = dict(WITH_FETCHES) if "l2i_cache_refill" in vendor["events"] else {}
    for name in vendor.get("metrics", {}):
        our_name = next((word for word in (RENAMED.get(name, name), f"topdown_{name}_ratio") if word in ours),
                        None)
        if not our_name:
            continue
        formula = expand(name, vendor["metrics"])
        if our_name.endswith("_ratio"):
            formula = without_percent(formula) or formula
        formulas[our_name] = ast.unparse(formula)
    return formulas


def event_helps(spec: Json) -> dict[str, str]:
    helps = {name: event["help"] for path in sorted((ROOT / "config/tables").glob("*.json"))
             for name, event in json.loads(path.read_text()).get("events", {}).items() if "help" in event}
    return {**helps, **spec.get("events", {})}


def make_table(name: str, spec: Json, source: Path) -> Json:
    base = pmuctl("config", "show", "--cpu", spec["cpu"], "/dev/stdin",
                  text=json.dumps({"version": 1, "extends": spec["extends"]}))
    vendor = pmuctl("convert", source, "--cpu", spec["cpu"], "--to", "own")
    codes = {event.lower(): entry["code"] for event, entry in vendor["events"].items() if "code" in entry}
    vendor["events"] = codes
    slots = spec.get("slots", base.get("constants", {}).get("slots", 1))
    formulas = vendor_formulas(vendor, base["metrics"])
    metrics = {}
    for word, formula in formulas.items():
        inherited = base["metrics"][word]
        if not math.isclose(evaluate(formula, slots),
                            evaluate(ast.unparse(expand(word, base["metrics"])), slots)):
            weight = {"weight": spec.get("weight", "cpu_cycles")} if word in TOPDOWN else {}
            metrics[word] = {"formula": formula, **weight, "sets": inherited["sets"]}

    used = set().union(*(names_in(metric["formula"]) for metric in metrics.values()))
    changed = {
        event
        for event, entry in base["events"].items() if codes.get(event, entry["code"]) != entry["code"]}
    helps, midr = event_helps(spec), int(spec["cpu"], 16)
    if unknown := used - set(helps):
        sys.exit(f"Describe these among {name}'s events in config/vendors.json: {', '.join(sorted(unknown))}")
    return {"version": 1, "name": name, "help": spec["help"], "extends": spec["extends"],
            "match": [{"implementer": hex(midr >> 24), "part": f"{midr >> 4 & 0xfff:#05x}"}],
            "constants": {"slots": spec["slots"]} if "slots" in spec else {},
            "remove": {"events": [event for event, entry in base["events"].items()
                                  if event not in codes and "mode" not in entry],
                       "metrics": [word for word in TOPDOWN if word not in formulas]},
            "count_unused_events": False,
            "events": {event: {"code": codes[event], "help": helps[event]}
                       for event in sorted(used - set(base["events"]) | changed)},
            "metrics": metrics}


def as_text(table: Json) -> str:
    """One line for each event and metric, and nothing that is empty."""
    def member(key: str, value: Any) -> str:
        if key not in ("remove", "events", "metrics"):
            return f'  "{key}": {json.dumps(value)}'
        lines = [textwrap.fill(f'"{name}": {json.dumps(entry)}', 110 if key == "remove" else 1000,
                               initial_indent=" " * 4, subsequent_indent=" " * 6)
                 for name, entry in value.items() if entry]
        return f'  "{key}": {{\n' + ",\n".join(lines) + "\n  }"

    return "{\n" + ",\n".join(
        member(key, value)
        for key, value in table.items() if not isinstance(value, dict) or any(value.values())) + "\n}"


def main() -> None:
    specs = json.loads((ROOT / "config/vendors.json").read_text())
    if len(sys.argv) < 3 or sys.argv[1] not in specs:
        sys.exit(f"{__doc__}\nThe names are: {' '.join(specs)}")
    spec = specs[sys.argv[1]]
    sources = [path for folder in sys.argv[2:] if (path := Path(folder) / spec["file"]).exists()]
    if not sources:
        sys.exit(f"None of those folders holds {spec['file']}.")
    print(as_text(make_table(sys.argv[1], spec, sources[0])))


if __name__ == "__main__":
    main()
