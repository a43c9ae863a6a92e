#!/usr/bin/python3
"""Makes tests/fixtures/traces/: the phases of real programs, for the simulator to replay.

Valgrind models the caches of a Neoverse V2 and a branch predictor. Each line of a trace is one interval:
instructions, L1 instruction misses, L1 data misses, L2 misses and mispredicted branches.
"""
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCKS_PER_INTERVAL = 300_000
VALGRIND = [
    "valgrind", "-q", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes", "--I1=65536,4,64",
    "--D1=65536,4,64", "--LL=1048576,8,64", f"--dump-every-bb={BLOCKS_PER_INTERVAL}", "--combine-dumps=yes",
    "--dump-line=no", "--callgrind-out-file=out"]
QUERIES = """create table t(a integer primary key, b, c);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 30000)
  insert into t select i, i * 7919 % 10007, hex(i * 2654435761) from n;
create index by_c on t(c); select count(*) from t x join t y on x.b = y.a;
select count(*) from (select b, max(c) from t group by b); update t set c = c || b where a % 3 = 0;"""
SCRIPT = """import collections, json, re
words = open("text").read().split()[:60000]
counts = collections.Counter(words)
json.loads(json.dumps(counts))
sorted(re.sub("[aeiou]", "", word) for word in words[:20000])
sum(i * i % 7 for i in range(200000))"""


def commands(folder: Path) -> dict[str, list[str]]:
    generator = random.Random(1)
    words = [
        "".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=generator.randint(2, 9)))
        for _ in range(30000)]
    lines = (" ".join(generator.choices(words, k=3)) + "\n" for _ in range(300000))
    (folder / "text").write_text("".join(lines))
    (folder / "mixed").write_bytes((folder / "text").read_bytes()[:300000] + Path("/bin/sh").read_bytes() * 3)
    subprocess.run(
        ["gcc", "-E", "-D_GNU_SOURCE", f"-I{ROOT}/src", ROOT / "src/plan/plan.c", "-o", folder / "source.i"],
        check=True)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return {"compiler": [cc1, "-quiet", "-O2", "-fpreprocessed", "source.i", "-o", "source.s"],
            "database": ["sqlite3", ":memory:", QUERIES],
            "compressor": ["xz", "-6", "-c", "mixed"],
            "interpreter": [sys.executable, "-I", "-c", SCRIPT],
            "sort": ["env", "LC_ALL=C", "sort", "--parallel=1", "text"]}


def trace(command: list[str], folder: Path) -> str:
    subprocess.run([*VALGRIND, "--trace-children=yes", *command], cwd=folder, stdout=subprocess.DEVNULL,
                   check=True)
    dumps = (folder / "out").read_text(errors="replace")
    names = re.findall(r"^events: (.*)", dumps, re.M)[0].split()
    lines = []
    for totals in re.findall(r"^summary: (.*)", dumps, re.M):
        count = dict.fromkeys(names, 0) | dict(zip(names, map(int, totals.split())))
        lines.append(f"{count['Ir']} {count['I1mr']} {count['D1mr'] + count['D1mw']} "
                     f"{count['ILmr'] + count['DLmr'] + count['DLmw']} {count['Bcm'] + count['Bim']}\n")
    return "".join(lines[:-1])


def main() -> None:
    traces = ROOT / "tests/fixtures/traces"
    traces.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        for program, command in commands(Path(name)).items():
            (traces / f"{program}.txt").write_text(trace(command, Path(name)))


if __name__ == "__main__":
    main()
