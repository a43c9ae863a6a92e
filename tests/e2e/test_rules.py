"""The Prometheus rules, under `promtool test rules`. Cases that need whole hosts are written out here."""
import pytest

from support import paths, process, prometheus, rules

MINUTES = 40


@pytest.fixture(params=prometheus.VERSIONS)
def program(request):
    return prometheus.program("promtool", request.param)


def test_the_rules_pass_lint(program):
    process.run(program, "check", "rules", "--lint=all", "--lint-fatal", *rules.FOLDER.iterdir())


def test_alerts_fire_and_keep_silent(program):
    process.run(program, "test", "rules", paths.ROOT / "tests/dashboards/alerts.yml")


def series(name, start, per_second=0, **labels):
    matchers = ", ".join(f'{label}="{value}"' for label, value in {"job": "web", **labels}.items())
    return {"series": f"{name}{{{matchers}}}", "values": f"{start}+{round(per_second * 60)}x{MINUTES}"}


def daemon(**labels):
    return [series("pmu_hardware_available", 1, **labels),
            series("pmu_exporter_read_time_seconds", 1000, 1, events="hardware", **labels)]


def host(instance, ipc, ghz=2.5, cpus=4, job="web", platform="p", core="c", **labels):
    """All that the rules read from one core type of a host that works steadily."""
    own = {"job": job, "instance": instance, **labels}
    cores, cycles = {**own, "core": core}, ghz * 1e9 * cpus
    return [series("up", 1, **own), *daemon(**own),
            series("pmu_paused", 0, **own), series("pmu_exporter_last_reload_successful", 1, **own),
            series("pmu_info", 1, **cores, platform=platform), series("pmu_cpus", cpus, **cores),
            series("pmu_event_counted_seconds_total", 0, cpus, **cores, event="cpu_cycles"),
            series("pmu_events_total", 0, cycles, **cores, event="cpu_cycles"),
            series("pmu_events_total", 0, cycles * ipc, **cores, event="inst_retired"),
            series("pmu_metric_numerator_total", 0, cycles * ipc, **cores, metric="ipc"),
            series("pmu_metric_denominator_total", 0, cycles, **cores, metric="ipc")]


def expect(expression, samples, minute=MINUTES):
    return rules.expect(expression, samples, minute)


@pytest.fixture
def promtool(tmp_path, program):
    def run(inputs, *expressions, **options):
        rules.check(program, tmp_path, inputs, expressions, **options)
    return run


def test_a_host_that_lost_its_pmu_alerts_for_a_day(promtool):
    firing = 'count(ALERTS{alertname="PmuCountingStopped", alertstate="firing"})'
    promtool([{"series": 'up{job="web", instance="a"}', "values": "1x60"},
              {"series": 'pmu_hardware_available{job="web", instance="a"}', "values": "1x29 0x30"}],
             expect(firing, {"{}": 1}, minute=50 * 60), expect(firing, {}, minute=56 * 60), interval="1h")


PEERS = [*host("a", 2), *host("b", 2)]


def test_low_ipc_among_loaded_peers_is_information(promtool):
    alert = {"exp_labels": dict(severity="info", job="web", instance="slow", core="c", platform="p"),
             "exp_annotations": {
                 "summary": "slow has 25% of its peers' IPC on c",
                 "description": "It needs more cycles for each instruction than loaded hosts with the same "
                                "job, pool, platform and core. The Host dashboard shows where they go."}}
    idle_majority = [one for number in range(4) for one in host(f"idle-{number}", 0.5, ghz=0.01)]
    promtool([*PEERS, *host("slow", 0.5), *idle_majority],
             alerts=[{"eval_time": "25m", "alertname": "PmuIpcBelowPeers"},
                     {"eval_time": "35m", "alertname": "PmuIpcBelowPeers", "exp_alerts": [alert]}])


@pytest.mark.parametrize("inputs", [
    pytest.param(PEERS + host("odd", 0.3, ghz=0.01), id="idle"),
    pytest.param(PEERS + host("odd", 0, ghz=0), id="no cycles at all"),
    pytest.param(PEERS + host("odd", 0.001), id="idle, with a cycle counter that runs on"),
    pytest.param(PEERS + host("odd", 1.5), id="a little slower"),
    pytest.param(PEERS + host("odd", 8), id="faster"),
    pytest.param(PEERS + host("odd", 0.5, job="db"), id="another job"),
    pytest.param(PEERS + host("odd", 0.5, platform="q"), id="another platform"),
    pytest.param(PEERS + host("odd", 0.5, core="little"), id="another core"),
    pytest.param(host("a", 2) + host("odd", 0.5), id="one peer")])
def test_a_sound_host_raises_nothing(promtool, inputs):
    promtool(inputs, expect('count_over_time(ALERTS{alertstate="firing"}[1h])', {}),
             expect('count(instance_core:pmu_cpus:avg5m{instance="odd"})', {"{}": 1}))


def test_job_series_weigh_hosts_by_their_cycles_and_leave_out_the_uncore(promtool):
    uncore = [series("pmu_cpus", 1, instance="a", pmu="dsu"),
              series("pmu_events_total", 0, 1e9, instance="a", pmu="dsu", event="cpu_cycles")]
    promtool([*host("a", 1, ghz=2, cpus=6), *host("b", 3, ghz=1, cpus=4), *uncore],
             expect("sum(job_core:pmu_metric_numerator:rate5m) / sum(job_core:pmu_metric_denominator:rate5m)",
                    {"{}": (12 + 12) / 16}),
             expect("sum(job_core:pmu_cycles:rate5m) / sum(job_core:pmu_cpus:avg5m)", {"{}": 16e9 / 10}),
             expect("sum(job:pmu_hosts:count)", {"{}": 2}))


def test_a_host_with_two_platforms_does_not_break_the_others(promtool):
    promtool([*PEERS, *host("moved", 2), series("pmu_info", 1, instance="moved", core="c", platform="q")],
             expect("count(instance_core:pmu_loaded_ipc:ratio_rate5m)", {"{}": 3}))


def test_memory_traffic_is_counted_once(promtool):
    def controllers(instance):
        return [series(f"pmu_memory_{way}_bytes_total", 0, rate, instance=instance, pmu=pmu)
                for way, rate in (("read", 200), ("written", 100)) for pmu in ("ddr0", "ddr1")]

    def meshes(instance):
        return [series("pmu_memory_transferred_bytes_total", 0, 350, instance=instance, pmu=pmu)
                for pmu in ("cmn0", "cmn1")]

    promtool([*controllers("ddr"), *meshes("mesh"), *controllers("both"), *meshes("both"),
              *(one for name in ("ddr", "mesh", "both") for one in daemon(instance=name))],
             expect("sum by (instance) (instance:pmu_memory_bytes:rate5m)",
                    {'{instance="ddr"}': 600, '{instance="mesh"}': 700, '{instance="both"}': 600}),
             expect("sum(job:pmu_memory_bytes:rate5m)", {"{}": 1900}))


def firing(alert, matchers=""):
    return f'count(ALERTS{{alertname="{alert}", alertstate="firing", {matchers}}})'


def between(first, last, inputs):
    """The series only from one minute to another."""
    return [{**one, "values": "_ " * first + one["values"].rpartition("x")[0] + f"x{last - first} stale"}
            for one in inputs]


def test_a_host_that_joins_leaves_or_changes_a_label_is_right_or_absent(promtool):
    inputs = between(5, 18, host("a", 2, ghz=3, env="old")) + between(19, 32, host("a", 2, ghz=3, env="new"))
    hertz = "job_core:pmu_cycles:rate5m / job_core:pmu_cpus:avg5m"
    promtool(inputs, *(expect(f"{extreme}({extreme}_over_time(({name})[1h:1m]))", {"{}": value})
                       for extreme in ("min", "max")
                       for name, value in ((hertz, 3e9), ("job_core:pmu_cpus:avg5m", 4),
                                           ("instance_core:pmu_coverage:ratio_rate5m", 1))))


def test_a_dead_daemon_alerts_until_its_target_is_gone(promtool):
    promtool([{"series": 'up{job="web", instance="a"}', "values": "1x9 0x70 stale"}, {
        "series": 'pmu_hardware_available{job="web", instance="a"}', "values": "1x9 stale"}],
             expect(f"count_over_time({firing('PmuCountingStopped')}[60h:1h])", {"{}": 60},
                    minute=75 * 60 + 1), expect(firing("PmuCountingStopped"), {}, minute=82 * 60),
             interval="1h")


def test_a_few_saturated_cpus_are_a_load(promtool):
    promtool(host("a", 0.4, ghz=2.5 * 7 / 64, cpus=64),
             expect("count(instance_core:pmu_loaded_ipc:ratio_rate5m)", {"{}": 1}))


@pytest.mark.parametrize("margin, alerts", [(0.1, {"{}": 1}), (0.3, {})])
def test_no_alert_fires_on_a_difference_inside_the_error(promtool, margin, alerts):
    variance = (margin * 1e10 * 300 / 1.96) ** 2 / 300
    promtool([*PEERS, *host("slow", 1),
              series("pmu_metric_variance_total", 0, variance, instance="slow", core="c", metric="ipc")],
             expect("sum(round(instance_core:pmu_metric_margin:rate5m * 1000))", {"{}": 1000 * margin}),
             expect(firing("PmuIpcBelowPeers"), alerts))


TEAM = {"env": "prod", "team": "db"}
ODD = host("odd", 2, **TEAM)
FAULTS = {
    "PmuIpcBelowPeers": host("odd", 0.5, **TEAM),
    "PmuCoverageLow": [{**one, "values": f"0+120x{MINUTES}"} if "counted_seconds" in one["series"] else one
                       for one in ODD],
    "PmuCoreTypeNotCounted": [*ODD, series("pmu_info", 1, instance="odd", core="big", **TEAM)],
    "PmuMetricsLost": [*ODD, series("pmu_unavailable", 1, instance="odd", core="c", what="ipc",
                                    reason="counters_taken", **TEAM)],
    "PmuRestarting": [*ODD, series("process_start_time_seconds", 0, 1, instance="odd", **TEAM)]}


@pytest.mark.parametrize("alert", FAULTS)
def test_each_fault_fires_one_alert_with_the_targets_labels(promtool, alert):
    promtool(PEERS + FAULTS[alert], expect(firing(alert, 'env="prod", team="db"'), {"{}": 1}),
             expect('count(ALERTS{alertstate="firing"})', {"{}": 1}))


def test_a_pause_alerts_after_an_hour(promtool):
    promtool([{"series": 'pmu_paused{job="web", instance="a"}', "values": "1x70"}],
             expect(firing("PmuPausedTooLong"), {}, minute=55),
             expect(firing("PmuPausedTooLong"), {"{}": 1}, minute=65))
