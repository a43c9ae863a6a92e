"""PmuWorkloadSlowed and its suspects, under `promtool test rules`. tests/platforms has three days of it."""
import itertools

import pytest

from support import cluster, history, prometheus, rules
from support.cluster import ALERT, DAY, HOUR


def test_victims_are_found_with_their_antagonists(tmp_path):
    cluster.judge(8, 10 * HOUR, 4, {"victims found in time": "== 4", "antagonists ranked first": "== 4",
                                    "false alerts": "== 0"}, tmp_path, "3")


def cgroup(name, minutes, cpi=lambda _: 1, ghz=lambda _: 1, misses=lambda _: 1e6, instance="a", core="c"):
    """A cgroup's series over a range of minutes. `name` is a path, or NAMESPACE/WORKLOAD-N."""
    namespace, _, pod = name.partition("/")
    labels = f'cgroup="{name}"' if not namespace else (
        f'cgroup="/kubepods/{pod}",namespace="{namespace}",pod="{pod}",container="app",'
        f'workload="{pod.partition("-")[0]}"')
    rates = {"cpu_cycles": lambda minute: 1e9 * ghz(minute), "ll_cache_miss_rd": misses,
             "inst_retired": lambda minute: 1e9 * ghz(minute) / cpi(minute)}
    return [{"series": f'pmu_cgroup_events_total{{job="j",instance="{instance}",env="prod",core="{core}",'
                       f'{labels},event="{event}"}}',
             "values": history.in_turn(dict(zip(minutes, itertools.accumulate(
                 round(60 * rate(minute)) for minute in minutes))), minutes.stop + 1)}
            for event, rate in rates.items()]


def during(minutes, value, otherwise=1):
    return lambda minute: value if minute in minutes else otherwise


def slowed(names, minute):
    return rules.expect(f'count by (cgroup_name) ({ALERT} and on (env) group by (env) '
                        '(cgroup:pmu_cycles:rate5m))',
                        {f'{{cgroup_name="{name}"}}': 1 for name in names}, minute)


def test_only_a_workload_that_leaves_its_own_range_is_slowed(tmp_path):
    always, late = range(DAY + 9 * HOUR), range(DAY + 8 * HOUR, DAY + 9 * HOUR)
    doubles, yesterday = during(late, 2), range(8 * HOUR, 9 * HOUR)
    inputs = [
        *cgroup("/system.slice/a.service", always, doubles),
        *cgroup("shop/moved-1", range(late.start)), *cgroup("shop/moved-2", late, doubles, instance="b"),
        *cgroup("shop/migrated-1", range(late.start)), *cgroup("shop/migrated-2", late, doubles, core="d"),
        *cgroup("other/moved-1", always, lambda _: 2),
        *cgroup("shop/young-1", range(late.start - 4 * HOUR, late.stop), doubles),
        *cgroup("shop/idle-1", always, doubles, ghz=lambda _: 0.2),
        *cgroup("shop/busier-1", always, ghz=during(late, 4)),
        *cgroup("shop/swamped-1", always, during(late, 1.5), ghz=during(late, 4)),
        *cgroup("shop/slightly-1", always, during(late, 1.15)),
        *cgroup("shop/noisy-1", always, lambda minute: 4 if minute in late else 1 + minute // 35 % 2),
        *cgroup("shop/nightly-1", always, during({*late, *yesterday}, 2)),
        *cgroup("shop/warming-1", range(late.start)),
        *cgroup("shop/warming-2", late, during(late[:15], 2)), *cgroup("/", always, doubles)]
    victims = ["/system.slice/a.service", "shop/moved-2/app"]
    rules.check(prometheus.program("promtool", "3"), tmp_path, inputs,
                [slowed([], late.start + 14), slowed(victims[:1], late.start + 20),
                 slowed(victims, late.start + 30),
                 slowed(victims, late.stop - 1)], timeout=600)


@pytest.mark.parametrize("version", prometheus.VERSIONS)
def test_each_victim_of_a_host_has_its_own_suspects(tmp_path, version):
    always = range(10 * HOUR)
    first, second = range(7 * HOUR, always.stop), range(9 * HOUR, always.stop)
    inputs = [*cgroup("shop/web-1", always, during(first, 3)),
              *cgroup("/db.service", always, during(second, 2)),
              *cgroup("ml/hog-1", always, misses=lambda _: 5e7),
              *cgroup("ml/train-1", first, misses=lambda _: 2e7),
              *cgroup("ml/scan-1", always, ghz=during(second, 2), misses=during(second, 4e7, 1e6))]
    best = "count by (victim, cgroup_name) (topk by (victim) (1, victim_cgroup:pmu_suspect:score))"
    web, db = '{victim="shop/web-1/app", cgroup_name="ml/train-1/app"}', \
        '{victim="/db.service", cgroup_name="ml/scan-1/app"}'
    alert = {"eval_time": f"{first.start + 25}m", "alertname": "PmuWorkloadSlowed", "exp_alerts": [{
        "exp_labels": {"job": "j", "instance": "a", "env": "prod", "core": "c", "cgroup": "/kubepods/web-1",
                       "namespace": "shop", "pod": "web-1", "container": "app", "workload": "web",
                       "cgroup_name": "shop/web-1/app", "severity": "warning"},
        "exp_annotations": {
            "summary": "shop/web-1/app on a takes 3.0 times its usual cycles for each instruction",
            "description": "The first suspect is ml/train-1/app.",
            "dashboard_url": "/d/pmu-suspects?var-job=j&var-instance=a&var-victim=shop%2Fweb-1%2Fapp",
            "runbook_url": "file:///usr/share/doc/pmu-exporter/docs/slow-workload.md"}}]}
    rules.check(prometheus.program("promtool", version), tmp_path, inputs,
                [rules.expect(best, {web: 1}, first.start + 25),
                 rules.expect(best, {web: 1}, first.start + 80),
                 rules.expect(f'{best} and on (victim) victim:pmu_excess_cpi:ratio{{victim="/db.service"}}',
                              {db: 1}, second.start + 25)], [alert], timeout=600)
