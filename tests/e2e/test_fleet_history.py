"""Three hours of a simulated fleet under the rules. tests/platforms has the same over two days."""
import concurrent.futures
import json
import random

import yaml

from support import history, process, rules, sim

NOT_MEASURED = {"instance:pmu_steady:bool5m", "job:pmu_changed_hosts:count", "metric:pmu_limit:value",
                "job_core:pmu_metric_variance:rate5m", "instance_core:pmu_metric_margin:rate5m",
                "instance:pmu_last_counted:timestamp"}
CHECKED_APART = {"instance_core:pmu_coverage:ratio_rate5m", "instance_core:pmu_bottleneck:info",
                 "instance_core:pmu_bottleneck_since:timestamp"}


def test_every_rule_has_a_truth_and_every_alert_a_fault():
    """test_workload_rules.py has those of workloads."""
    recording, alerts = (yaml.safe_load(file.read_text())["groups"][0]["rules"] for file in rules.FILES)
    assert {rule["record"] for rule in recording} == history.TRUTH.keys() | NOT_MEASURED | CHECKED_APART
    assert {rule["alert"] for rule in alerts} - {"PmuWorkloadSlowed"} == \
        {host.alert for host in history.make_hosts().values()} - {""}


def test_series_are_true_or_absent_and_alerts_follow_the_faults(tmp_path):
    history.judge(3 * 60, tmp_path, "3")


def random_work(draw):
    """Each value lies clear of its rule of thumb, on one side or the other."""
    def either(low, high, chance=0.25):
        return high if draw.random() < chance else low

    retiring, wasted, frontend, backend = draw.choice([
        (0.6, 0.05, 0.1, 0.25), (0.4, 0.1, 0.2, 0.25), (0.3, 0.35, 0.15, 0.15), (0.2, 0.05, 0.55, 0.15),
        (0.2, 0.05, 0.55, 0.15), *[(0.15, 0.05, 0.1, 0.65)] * 4])
    return {"ghz": either(2.5, 0.01, 0.06), "ipc": 1.2, "kernel_share": either(0.1, 0.7, 0.06),
            "retiring": retiring,
            "bad_speculation": wasted, "frontend_bound": frontend, "frontend_stall": 0.9 * frontend,
            "backend_stall": backend, "memory_stall": backend * draw.choice([0.1, 0.25, 0.25, 0.6]),
            "branch_mpki": either(2, 15), "l1i_mpki": either(3, 30, 0.4),
            "l1d_mpki": draw.choice([8, 8, 15, 30]),
            "l2_mpki": either(0.5, 7), "llc_read_mpki": either(0.2, 6, 0.15), "itlb_mpki": either(0.1, 1),
            "dtlb_mpki": either(0.3, 4)}


def verdict_of_top(host):
    with sim.Daemon({"preset": host.preset, "cpus": 2, "speed": 10,
                     "workload": {"busy": host.work}}) as daemon:
        core, = json.loads(process.pmuctl("top", "--json", "--interval=0.4s", daemon.address).stdout)["cores"]
    return core["bottleneck"]["kind"]


def test_the_rules_and_top_give_the_same_verdict(tmp_path):
    draw = random.Random(1)
    cores = [("v2", history.V2), ("n1", history.N1)] * 30
    hosts = {f"host-{number}": history.Host("web", preset, {core: 2}, random_work(draw))
             for number, (preset, core) in enumerate(cores)}
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        verdicts = dict(zip(hosts, pool.map(verdict_of_top, hosts.values())))
    assert len(set(verdicts.values())) == 12, "every verdict but unknown"
    expected = {f'{{instance="{name}", bottleneck="{kind}"}}': 1 for name, kind in verdicts.items()}
    recorded = "max by (instance, bottleneck) (instance_core:pmu_bottleneck:info)"
    history.run_rules([history.Life(name, host, 7) for name, host in hosts.items()],
                      [rules.expect(recorded, expected, minute=6)], tmp_path, "2")
