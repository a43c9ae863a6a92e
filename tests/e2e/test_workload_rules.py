"""PmuWorkloadSlowed and its suspects, under `promtool test rules`. tests/platforms has three days of it."""
import itertools

import pytest

from support import cluster, history, prometheus, rules
from support.cluster import ALERT, DAY, HOUR


def test_victims_are_found_with_their_antagonists(tmp_path):
    cluster.judge(8, 10 * HOUR, 4, {"victims found in time": "== 4", "antagonists ranked first": "== 4",
                                    "false alerts": "== 0"}, tmp_path, "3")


def cgroup(name, minutes, cpi=lambda _: 1, ghz=lambda _: 1, misses=lambda _: 1e6, instance="a", core="c",
           pool="p", start=1):
    """A cgroup's series over a range of minutes. `name` is a path, or NAMESPACE/WORKLOAD-N."""
    namespace, _, pod = name.partition("/")
    labels = f'cgroup="{name}"' if not namespace else (
        f'cgroup="/kubepods/{pod}/{start}",namespace="{namespace}",pod="{pod}",container="app",'
        f'workload="{pod.partition("-")[0]}"')
    rates = {"cpu_cycles": lambda minute: 1e9 * ghz(minute), "ll_cache_miss_rd": misses,
             "inst_retired": lambda minute: 1e9 * ghz(minute) / cpi(minute)}
    return [{"series": f'pmu_cgroup_events_total{{job="j",instance="{instance}",env="prod",core="{core}",'
                       f'pool="{pool}",'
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
        *cgroup("shop/redeployed-1", range(DAY), during(yesterday, 2)),
        *cgroup("shop/redeployed-2", range(DAY, always.stop), doubles),
        *cgroup("shop/agent-1", always), *cgroup("shop/agent-2", late, doubles, instance="b", pool="large"),
        *cgroup("shop/warming-1", range(late.start)),
        *cgroup("shop/warming-2", late, during(late[:15], 2)), *cgroup("/", always, doubles)]
    victims = ["/system.slice/a.service", "shop/moved-2/app"]
    rules.check(prometheus.program("promtool", "3"), tmp_path, inputs,
                [slowed([], late.start + 14), slowed(victims[:1], late.start + 20),
                 slowed(victims, late.start + 30),
                 slowed(victims, late.stop - 1)], timeout=600)


def test_a_long_slowdown_does_not_become_usual(tmp_path):
    always = range(13 * HOUR)
    rules.check(prometheus.program("promtool", "3"), tmp_path,
                cgroup("shop/web-1", always, during(always[7 * HOUR:], 3)),
                [slowed(["shop/web-1/app"], always.stop - 1)], timeout=600)


def test_a_neighbour_that_only_restarts_is_no_suspect(tmp_path):
    always, slow = range(8 * HOUR), range(7 * HOUR, 8 * HOUR)
    heavy = {"ghz": lambda _: 4, "misses": lambda _: 5e7}
    inputs = [*cgroup("shop/web-1", always, during(slow, 2)),
              *cgroup("ml/bad-1", slow, ghz=lambda _: 2, misses=lambda _: 3e7),
              *cgroup("shop/db-0", range(slow.start - 10), **heavy),
              *cgroup("shop/db-0", range(slow.start - 10, slow.stop), start=2, **heavy)]
    rules.check(prometheus.program("promtool", "3"), tmp_path, inputs,
                [rules.expect("count by (cgroup_name) (victim_cgroup:pmu_suspect:score)",
                              {'{cgroup_name="ml/bad-1/app"}': 1}, slow.start + 20)], timeout=600)


def alert_of_web(minute, slowdown, suspect):
    return {"eval_time": f"{minute}m", "alertname": "PmuWorkloadSlowed", "exp_alerts": [{
        "exp_labels": {"job": "j", "instance": "a", "env": "prod", "core": "c", "cgroup": "/kubepods/web-1/1",
                       "pool": "p",
                       "namespace": "shop", "pod": "web-1", "container": "app", "workload": "web",
                       "cgroup_name": "shop/web-1/app", "severity": "warning"},
        "exp_annotations": {
            "summary": f"shop/web-1/app on a takes {slowdown} times its usual cycles for each instruction",
            "description": f"The first suspect is {suspect}.",
            "dashboard_url": "/d/pmu-suspects?var-job=j&var-instance=a&var-victim=shop%2Fweb-1%2Fapp",
            "runbook_url": "file:///usr/share/doc/pmu-exporter/docs/slow-workload.md"}}]}


@pytest.mark.parametrize("version", prometheus.VERSIONS)
def test_the_alert_names_its_suspect_to_its_end(tmp_path, version):
    always, slow = range(8 * HOUR), range(7 * HOUR, 7 * HOUR + 30)
    inputs = [*cgroup("shop/web-1", range(slow.stop), during(slow, 3), ghz=lambda _: 4),
              *cgroup("ml/bad-1", always, ghz=during(slow, 2, 0.3), misses=during(slow, 5e7, 1e5))]
    gone = rules.expect("count(victim_cgroup:pmu_suspect:score)", {}, slow.stop + 5)
    rules.check(prometheus.program("promtool", version), tmp_path, inputs, [gone],
                [alert_of_web(slow.stop + 5, 3.0, "ml/bad-1/app")], timeout=600)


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
    alert = alert_of_web(first.start + 25, 3.0, "ml/train-1/app")
    rules.check(prometheus.program("promtool", version), tmp_path, inputs,
                [rules.expect(best, {web: 1}, first.start + 25),
                 rules.expect(best, {web: 1}, first.start + 80),
                 rules.expect(f'{best} and on (victim) victim:pmu_excess_cpi:ratio{{victim="/db.service"}}',
                              {db: 1}, second.start + 25)], [alert], timeout=600)
