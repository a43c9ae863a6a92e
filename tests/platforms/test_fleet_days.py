"""Two days of a simulated fleet under the rules, on each version of Prometheus."""
import pytest

from support import history, prometheus


@pytest.mark.parametrize("version", prometheus.VERSIONS)
def test_series_are_true_or_absent_and_alerts_follow_the_faults(tmp_path, version):
    history.judge(2 * 24 * 60, tmp_path, version)
