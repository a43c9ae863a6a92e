"""Three days of 50 simulated nodes, with ten antagonists."""
from support import cluster


def test_victims_are_found_with_their_antagonists(tmp_path):
    cluster.judge(50, 3 * cluster.DAY, 10,
                  {"victims found in time": ">= 9", "antagonists ranked first": ">= 8",
                   "false alerts": "<= 1"}, tmp_path, "3")
