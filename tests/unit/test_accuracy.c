/* The promises of docs/counting.md. The limits leave room for the few seeds. */
#include "unit.h"

#include "accuracy.h"

static void test_work_on_two_cpus(void **state)
{
	static const struct {
		unsigned counters;
		double ipc, mpki, topdown;
	} hosts[] = { { 7, 1e-6, 0.025, 0.01 }, { 3, 0.005, 0.05, 0.02 }, { 2, 0.02, 0.07, 0.03 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		for (enum work_kind work = 0; work < N_WORK_KINDS; work++) {
			struct accuracy errors =
				accuracy_measure(&(struct trial){ 2, hosts[i].counters, work, 20 });

			assert_near(errors.ipc.p95, 0, hosts[i].ipc);
			/* Replayed programs miss the target for miss rates; docs/counting.md has their
			 * figures. */
			assert_near(errors.mpki.p95, 0, hosts[i].mpki * (work == WORK_REPLAYED ? 4 : 1));
			assert_near(errors.topdown.p95, 0,
				    hosts[i].topdown * (work == WORK_REPLAYED ? 1.5 : 1));
			assert_near(errors.l2_mpki.bias, 0, hosts[i].mpki / 4);
			assert_near(errors.coverage, 0.945, 0.05);
			assert_true(errors.width < 1.5 && errors.interrupts_per_second <= 20);
		}
}

static void test_bursty_work_on_192_cpus(void **state)
{
	struct accuracy errors = accuracy_measure(&(struct trial){ 192, 7, WORK_BURSTY, 20 });

	(void)state;
	assert_near(errors.slice_seconds, 1, 0);
	assert_near(errors.ipc.p95, 0, 1e-6);
	assert_near(errors.mpki.p95, 0, 0.012);
	assert_near(errors.mpki.bias, 0, 0.003);
	assert_near(errors.topdown.p95, 0, 0.003);
}

static void test_an_idle_cpu_is_switched_at_the_slow_pace(void **state)
{
	struct sim_workload idle = { .busy = sim_typical_profile() };

	(void)state;
	idle.busy.ghz *= 0.005;
	rig_boot("v2", 2);
	rig.options.slice_ns = SLICE_AUTO;
	rig_start(NULL);
	for (int n_idle = 0; n_idle <= 2; n_idle++) {
		for (int cpu = 0; cpu < n_idle; cpu++)
			sim_set_workload(cpu, &idle);
		rig_run(10);

		uint64_t before[] = { sim_stats(0).interrupts, sim_stats(1).interrupts };

		rig_measure(120);
		for (int cpu = 0; cpu < 2; cpu++)
			assert_in_range((sim_stats(cpu).interrupts - before[cpu]) / 120,
					cpu < n_idle ? 1 : 15, cpu < n_idle ? 2 : 20);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	}
	rig_stop();
}

static void test_slices_keep_to_the_cpu_budget(void **state)
{
	(void)state;
	for (int per_mille = 1; per_mille <= 2; per_mille++) {
		rig_boot("guest", 2);
		rig.options.slice_ns = SLICE_AUTO;
		rig.options.cpu_budget = per_mille / 1000.0;
		sim_set_call_cost(SIM_CALL_ANY, 100 * NS_PER_US);
		rig_start(NULL);
		rig_measure(600);
		assert_near(rig_rate("pmu_exporter_switch_seconds_total") / 2 / rig.options.cpu_budget, 1,
			    0.03);
		rig_stop();
	}
}

static void test_small_budgets_give_every_metric(void **state)
{
	(void)state;
	for (unsigned counters = 2; counters <= 7; counters++) {
		struct sim_machine machine = sim_preset("guest", 4);

		machine.cores[0].counters = counters;
		rig_boot_machine(&machine);
		rig_start(NULL);
		rig_run(60);
		rig_measure(300);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		for (size_t m = 0; m < N_TRUE_METRICS; m++)
			assert_near(rig_metric(true_metrics[m].name) /
					    rig_value("pmu_%s", true_metrics[m].name),
				    1, 0.01);
		assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / (4 * 16e6), 1, 0.01);
		assert_near(rig_rate("pmu_events_total event=inst_retired") / (4 * 4e9), 1, 0.01);
		rig_stop();
	}
}

static void test_a_guest_on_a_few_cpus_changes_no_plan(void **state)
{
	(void)state;
	rig_boot("v2", 192);
	rig_start(NULL);

	double groups = rig_value("pmu_groups");

	for (int round = 0; round < 8; round++) {
		for (int cpu = 0; cpu < 8; cpu++)
			sim_set_pinned(cpu + round / 2 * 5, round % 2 ? 0 : 6, round % 2 == 0);
		rig_run(20);
		rig_measure(20);
		assert_near(rig_value("pmu_groups"), groups, 0);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		assert_near(rig_rate("pmu_event_counted_seconds_total event=cpu_cycles"),
			    round % 2 ? 192 : 184, 0.1);
	}
	assert_near(rig_value("pmu_exporter_replans_total"), 0, 0);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_work_on_two_cpus),
		cmocka_unit_test(test_bursty_work_on_192_cpus),
		cmocka_unit_test(test_an_idle_cpu_is_switched_at_the_slow_pace),
		cmocka_unit_test(test_slices_keep_to_the_cpu_budget),
		cmocka_unit_test(test_small_budgets_give_every_metric),
		cmocka_unit_test(test_a_guest_on_a_few_cpus_changes_no_plan),
	};

#ifdef __SANITIZE_ADDRESS__
	/* Many seeds take minutes here, and reach no code that the other tests do not. */
	cmocka_set_skip_filter("test_*work_*");
#endif
	return cmocka_run_group_tests(tests, NULL, NULL);
}
