"""tests/unit/test_noise.c over 1,000 pairs."""
import os

from support import paths, process


def test_equal_runs_seldom_differ_and_a_change_is_found():
    print(process.run(paths.built("unit/test_noise"), env={**os.environ, "PAIRS": "1000"},
                      timeout=1800).stdout)
