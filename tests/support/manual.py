"""The commands that the start and task pages show, and the output that they quote.

In a `console` block, a line after `$ ` is a command, and the lines below it must be in its output, in their
order. `...` stands for any text, and a number for any within a tenth of it. A word after `console` names
where the block runs: `host` and `tarball` on the ARM kernel, `cluster` against Kubernetes.
"""
import dataclasses
import re

from support import paths

PAGES = ("start", "deployment", "kubernetes", "slow-workload", "runs", "profile", "add-a-metric")
PLACES = ("", "host", "tarball", "cluster")
STEP = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ ).*\n)*)", re.M)
NUMBER = r"(?<![\w.:])(\d+(?:\.\d+)?)(?![\w.:])"


@dataclasses.dataclass
class Step:
    command: str
    quoted: list

    def is_shown_by(self, output):
        lines = iter(output.splitlines())
        return all(any(matches(quoted, line) for line in lines) for quoted in self.quoted if quoted != "...")

    def check(self, status, output):
        assert status == 0 and self.is_shown_by(output), f"$ {self.command}\n{output[-3000:]}\n{status}"


def matches(quoted, line):
    texts = re.split(NUMBER, " ".join(quoted.split()))
    pattern = NUMBER.join(".*".join(map(re.escape, text.split("..."))) for text in texts[::2])
    found = re.fullmatch(pattern, " ".join(line.split()))
    return found and all(abs(float(number) - float(wanted)) <= 0.1 * float(wanted)
                         for number, wanted in zip(found.groups(), texts[1::2]))


def blocks(page):
    return re.findall(r"^```(\w+) ?(\w*)\n(.*?)^```", (paths.ROOT / f"docs/{page}.md").read_text(), re.M
                      | re.S)


def steps(place, pages=PAGES):
    return [Step(command, quoted.splitlines()) for page in pages for language, where, text in blocks(page)
            if (language, where) == ("console", place) for command, quoted in STEP.findall(text)]
