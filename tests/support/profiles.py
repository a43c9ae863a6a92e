"""pprof files written by hand, and what `pmuctl profile report` says of a file."""
import gzip
import json

import pytest

from support import paths, process

FIXTURES = paths.ROOT / "tests/fixtures/profile"
CALLERS = {"half": 0.5, "three_tenths": 0.3, "fifth": 0.2}  # of callers.c
FUNCTIONS = [{"name": "compute", "seconds": 0.00063, "busy": {"ipc": 2, "l2_mpki": 0.5}},
             {"name": "parse", "seconds": 0.00027, "busy": {"ipc": 1, "l2_mpki": 1}},
             {"name": "lookup", "seconds": 0.0001, "busy": {"ipc": 0.5, "l2_mpki": 80, "l1d_mpki": 120}}]


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is (number, an int or bytes). Nothing is packed, unlike in our own files."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def pprof(stacks, seconds=10, unit="nanoseconds", kind="cpu"):
    """`stacks` has (names from the root, value) or (names, value, labels). The ids have gaps."""
    texts, functions = {"": 0}, {}

    def text(string):
        return texts.setdefault(string, len(texts))

    fields = [(1, message((1, text(kind)), (2, text(unit)))), (10, int(seconds * 1e9))]
    for names, value, *labels in stacks:
        ids = [functions.setdefault(name, 7 * len(functions) + 3) for name in reversed(names)]
        pairs = [message((1, text(key)), (2, text(label))) for key, label in dict(*labels).items()]
        fields.append((2, message(*((1, one) for one in ids), (2, value), *((3, pair) for pair in pairs))))
    for name, number in functions.items():
        fields += [(4, message((1, number), (4, message((1, number))))),
                   (5, message((1, number), (2, text(name))))]
    fields += [(6, string.encode(errors="surrogateescape")) for string in texts]
    return gzip.compress(message(*fields))


def write(path, *arguments, **options):
    path.write_bytes(pprof(*arguments, **options))
    return path


def report(*arguments):
    """The JSON, with its functions by name and still in their order."""
    result = json.loads(process.pmuctl("profile", "report", "--json", *arguments).stdout)
    functions = {}
    for function in result["functions"]:
        functions.setdefault(function["name"], function)
    return {**result, "functions": functions}


def folded(*arguments):
    lines = process.pmuctl("profile", "report", "--folded", *arguments).stdout.splitlines()
    return {tuple(stack.split(";")): int(value) for stack, _,
            value in (line.rpartition(" ") for line in lines)}


def assert_callers_of_the_leaf(path, within=0.03):
    """Also that no caller is there twice, as a link register that is used blindly would have it."""
    stacks = {stack: value for stack, value in folded(path).items() if "leaf" in stack}
    shares = dict.fromkeys(CALLERS, 0)
    for stack, value in stacks.items():
        main, caller = stack[stack.index("leaf") - 2:stack.index("leaf")]
        assert main == "main", stack
        shares[caller] += value / sum(stacks.values())
    print(shares)
    assert shares == pytest.approx(CALLERS, abs=within)
