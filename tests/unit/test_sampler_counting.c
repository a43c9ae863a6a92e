/* The sampler's schedule, its totals and what it derives from them. */
#include "unit.h"

#include "rig.h"

#define IPC_ONLY                                                                                             \
	"{\"version\": 1, \"events\": {\"cpu_cycles\": {\"code\": 17}, \"inst_retired\": {\"code\": 8}},"    \
	" \"metrics\": {\"mine\": {\"formula\": \"inst_retired / cpu_cycles\"}}}"
#define METRIC(formula)                                                                                      \
	"{\"version\": 1, \"extends\": \"auto\", \"metrics\": {\"mine\": {\"formula\": \"" formula "\"}}}"

static void test_one_group_runs_at_a_time_with_few_interrupts(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);

	uint64_t before = sim_stats(1).interrupts;

	for (int scrape = 0; scrape < 40; scrape++) {
		rig_run(15);
		rig_scrape();
		assert_int_equal(sim_stats(SIM_ALL_CPUS).enabled_groups, 4);
	}
	assert_int_equal(sim_stats(SIM_ALL_CPUS).most_enabled_groups, 1);
	assert_in_range(sim_stats(1).interrupts - before, 600, 2.2 * 600);
	rig_stop();
}

static void test_a_large_host_counts_every_group_at_every_moment(void **state)
{
	(void)state;
	rig_boot("v2", 60);
	rig_start(NULL);
	for (int scrape = 0; scrape < 10; scrape++) {
		rig_run(1.1);
		rig_scrape();
		assert_near(rig_rate("pmu_event_counted_seconds_total event=dtlb_walk"),
			    60 / rig_value("pmu_groups"), 0.1);
		assert_near(rig_rate("pmu_event_counted_seconds_total event=inst_retired"), 60, 0.1);
	}
	rig_stop();
}

static void test_slices_vary_by_a_quarter(void **state)
{
	double shortest = INFINITY, longest = 0, sum = 0;

	(void)state;
	rig_boot("v2", 1);
	rig_start(NULL);
	sim_advance_to(sampler_tick(rig.sampler, perf_now_ns()));
	for (int tick = 0; tick < 1000; tick++) {
		int64_t now_ns = perf_now_ns(), deadline_ns = sampler_tick(rig.sampler, now_ns);
		double seconds = ns_to_seconds(deadline_ns - now_ns);

		shortest = fmin(shortest, seconds);
		longest = fmax(longest, seconds);
		sum += seconds;
		sim_advance_to(deadline_ns);
	}
	assert_near(shortest, 0.76, 0.011);
	assert_near(longest, 1.24, 0.011);
	assert_near(sum, 1000, 20);
	rig_stop();
}

static void test_a_single_group_is_never_switched(void **state)
{
	(void)state;
	rig_boot("v2", 2);
	rig_start(IPC_ONLY);

	struct sim_stats before = sim_stats(SIM_ALL_CPUS);

	rig_measure(30);
	assert_near(rig_value("pmu_groups core=neoverse-v2"), 1, 0);
	assert_near(rig_value("pmu_metric_value metric=mine"), 1.6, 1e-6);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).enables, before.enables);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).disables, before.disables);
	rig_stop();
}

static void test_slow_switches_lengthen_the_slices(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	sim_set_call_cost(SIM_CALL_ANY, 2 * NS_PER_MS);
	rig_start(NULL);
	rig_run(600);

	struct sim_stats before = sim_stats(SIM_ALL_CPUS);

	rig_measure(3600);
	assert_near((double)(sim_stats(SIM_ALL_CPUS).calls - before.calls) * 0.002 / 4 / 3600, 0, 0.0011);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / (4 * 16e6), 1, 0.01);
	rig_stop();
}

static void test_totals_keep_pace_while_the_slices_lengthen(void **state)
{
	(void)state;
	rig_boot("v2", 1);
	rig_start(NULL);
	sim_set_call_cost(SIM_CALL_ANY, 8 * NS_PER_MS);
	rig_measure(200);
	assert_true(rig_value("pmu_exporter_slice_seconds") > 20);
	assert_near(rig_rate("pmu_events_total event=br_mis_pred_retired") /
			    rig_rate("pmu_events_total event=l2d_cache_refill"),
		    sim_truth("br_mis_pred_retired", SIM_ALL_CPUS) /
			    sim_truth("l2d_cache_refill", SIM_ALL_CPUS),
		    0.001);
	assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / 16e6, 1, 0.001);
	rig_stop();
}

static void test_rates_have_no_saw_tooth(void **state)
{
	(void)state;
	rig_boot("v2", 1);
	rig_start(NULL);
	for (int scrape = 0; scrape < 40; scrape++) {
		rig_run(1.01 + 0.07 * scrape);
		rig_scrape();
		assert_near(rig_rate("pmu_events_total event=cpu_cycles") / 2.5e9, 1, 0.001);
		assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / 16e6, 1, 0.001);
	}
	rig_stop();
}

static void test_scrapes_read_at_most_once_a_second(void **state)
{
	(void)state;
	rig_boot("v2", 1);
	rig_start(NULL);

	uint64_t before = sim_stats(SIM_ALL_CPUS).reads;

	for (int scrape = 0; scrape < 90; scrape++) {
		sim_advance(10 * NS_PER_MS);
		rig_scrape();
	}
	assert_int_equal(sim_stats(SIM_ALL_CPUS).reads, before);
	rig_stop();
}

static void test_a_shared_group_is_scaled_slice_by_slice(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	for (int round = 0; round < 4; round++) {
		sim_set_flexible(SIM_ALL_CPUS, round % 2 ? 0 : 6);
		rig_measure(30);
		assert_near(rig_rate("pmu_events_total event=cpu_cycles") / (4 * 2.5e9), 1, 0.001);
		assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / (4 * 16e6), 1, 0.001);
		assert_near(rig_rate("pmu_event_counted_seconds_total event=cpu_cycles"), round % 2 ? 4 : 2,
			    0.01);
	}
	rig_stop();
}

static void test_metrics_are_weighted_not_averaged(void **state)
{
	struct sim_workload slow = { .busy = sim_typical_profile() };

	(void)state;
	slow.busy.ghz = 0.5;
	slow.busy.ipc = 0.4;
	slow.busy.l2_mpki = 40;
	slow.busy.frontend_bound = 0.5;
	rig_boot("v2", 2);
	sim_set_workload(1, &slow);
	rig_start(NULL);
	rig_measure(60);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	assert_near(rig_metric("l2_mpki"), (4 * 4 + 40 * 0.2) / 4.2, 0.01);
	assert_near(rig_metric("topdown_frontend_bound_ratio"), (0.2 * 2.5 + 0.5 * 0.5) / 3, 0.001);
	assert_near(rig_rate("pmu_metric_denominator_total metric=l2_mpki") / 4.2e9, 1, 0.01);
	rig_stop();
}

static void test_gauges_forget_what_left_the_window(void **state)
{
	struct sim_workload changed = { .busy = sim_typical_profile() };

	(void)state;
	changed.busy.ipc = 0.8;
	rig_boot("v2", 4);
	rig_start(NULL);
	sim_set_workload(SIM_ALL_CPUS, &changed);
	rig_measure(7.5);
	assert_near(rig_value("pmu_ipc"), 1.2, 0.15);
	rig_measure(15);
	assert_near(rig_value("pmu_ipc"), 0.8, 1e-6);

	sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ .rhythm = SIM_STEADY });
	rig_measure(40);
	assert_int_equal(rig_count("pmu_ipc") + rig_count("pmu_l2_mpki"), 0);
	rig_stop();
}

static void test_a_users_metric_keeps_its_sign(void **state)
{
	(void)state;
	rig_boot("v2", 2);
	rig_start(METRIC("(stall_frontend - stall_backend) / cpu_cycles"));
	rig_measure(15);
	assert_near(rig_value("pmu_metric_value metric=mine"), 0.15 - 0.4, 0.001);
	assert_int_equal(rig_count("pmu_metric_numerator_total metric=mine"), 0);
	assert_near((rig_increase("pmu_metric_positive_total") - rig_increase("pmu_metric_negative_total")) /
			    rig_increase("pmu_metric_denominator_total metric=mine"),
		    0.15 - 0.4, 0.001);
	rig_stop();
}

static void test_a_short_dip_below_zero_is_made_up_for(void **state)
{
	struct sim_workload dip = { .busy = sim_typical_profile() };

	(void)state;
	dip.busy.frontend_stall = 0.55;
	rig_boot("v2", 60);
	rig_start(METRIC("(stall_backend - stall_frontend) / cpu_cycles"));
	sim_set_workload(SIM_ALL_CPUS, &dip);
	rig_run(1);
	sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ .busy = sim_typical_profile() });
	rig_run(19);
	rig_scrape();
	assert_near(rig_metric("mine"), (0.25 * 19 - 0.15) / 20, 0.005);
	assert_int_equal(rig_count("pmu_metric_negative_total"), 0);
	rig_stop();
}

/* With no slot left to the frontend, Arm's correction for mispredicts takes the formula below 0. */
static void test_a_built_in_metric_stops_at_zero(void **state)
{
	struct sim_workload work = { .busy = sim_typical_profile() };

	(void)state;
	work.busy.frontend_bound = -0.002;
	rig_boot("v2", 2);
	sim_set_workload(SIM_ALL_CPUS, &work);
	rig_start(NULL);
	rig_measure(15);
	assert_near(rig_value("pmu_topdown_frontend_bound_ratio"), 0, 0);
	assert_true(rig_increase("pmu_exporter_clamped_values_total") > 0);
	rig_stop();
}

static void test_a_rate_adds_up_over_cpus(void **state)
{
	(void)state;
	rig_boot("v2", 3);
	rig_start(METRIC("64 * l2d_cache_refill / duration_time"));
	rig_measure(60);
	assert_near(rig_value("pmu_metric_value metric=mine") / (3 * 64 * 16e6), 1, 0.001);
	assert_near(rig_rate("pmu_metric_numerator_total metric=mine") / (3 * 64 * 16e6), 1, 0.001);
	rig_stop();
}

/* One CPU's rate, if it is served. */
static void check_cpu_rates(int cpus, double want)
{
	for (int cpu = 0; cpu < cpus; cpu++)
		if (rig_count("pmu_cpu_metric_value cpu=%d", cpu) > 0)
			assert_near(rig_value("pmu_cpu_metric_value cpu=%d", cpu) / want, 1, 0.01);
}

static void test_a_rate_is_not_thinned_by_time_that_was_not_counted(void **state)
{
	static const char *const presets[] = { "v2", "guest" }; /* together, and split */

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		rig_boot(presets[i], 8);
		rig.options.per_cpu = PER_CPU_ALL;
		sim_set_call_cost(SIM_CALL_OPEN, NS_PER_MS);
		assert_int_equal(
			rig_try_start(METRIC("(l1d_cache_refill + l2d_cache_refill) / duration_time")), 0);
		for (int second = 0; second < 400; second++) {
			if (second == 100 || second == 200)
				sim_set_pinned(2, second == 100 ? 6 : 0, false);
			if (second == 300)
				sim_suspend();
			rig_run(1);
			rig_scrape();
			check_cpu_rates(8, 64e6);
			if (rig_count("pmu_metric_value metric=mine") > 0)
				assert_near(rig_value("pmu_metric_value metric=mine") / (8 * 64e6), 1, 0.05);
		}
		assert_int_equal(rig_count("pmu_metric_value metric=mine"), 1);
		assert_int_equal(rig_count("pmu_cpu_metric_value"), 8);
		rig_stop();
	}
}

static void test_a_name_that_gets_a_new_meaning_keeps_no_old_rate(void **state)
{
#define MINE(code, formula)                                                                                  \
	"{\"version\": 1, \"extends\": \"auto\", \"events\": {\"it\": {\"code\": " code "}},"                \
	" \"metrics\": {\"mine\": {\"formula\": \"" formula "\"}}}"
	(void)state;
	rig_boot("v2", 4);
	rig_start(MINE("3", "1000 * it / inst_retired")); /* L1D refills */
	assert_int_equal(rig_reload(MINE("3", "it / inst_retired")), 0);
	rig_measure(5);
	assert_near(rig_value("pmu_metric_value metric=mine"), 0.012, 0.00001);
	assert_int_equal(rig_reload(MINE("53", "it / inst_retired")), 0); /* ITLB walks */
	rig_run(5);
	rig_scrape();
	assert_near(rig_value("pmu_metric_value metric=mine"), 0.0002, 0.000001);
	assert_near(rig_rate("pmu_events_total event=it") / (4 * 0.8e6), 1, 0.01);
	rig_stop();
}

static void test_a_formula_too_wide_is_split_and_marked(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(METRIC("1000 * (l1i_cache_refill + l1d_cache_refill + l2d_cache_refill + ll_cache_miss_rd"
			 " + itlb_walk + dtlb_walk + br_mis_pred) / inst_retired"));
	rig_measure(60);
	assert_int_equal(rig_count("pmu_metric_info metric=mine grouping=split"), 1);
	assert_near(rig_value("pmu_metric_value metric=mine"), 27.5, 0.01);
	assert_near(rig_metric("mine"), 27.5, 0.01);
	rig_stop();
}

static void test_the_first_scrape_after_ready_is_right(void **state)
{
	(void)state;
	rig_boot("v2", 1);
	assert_int_equal(rig_try_start(NULL), 0);
	for (int step = 0; step < 100 && !sampler_is_ready(rig.sampler); step++) {
		rig_scrape();
		rig_check_gauges();
		rig_run(0.05);
	}
	rig_scrape();
	assert_true(sampler_is_ready(rig.sampler));
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_group_runs_at_a_time_with_few_interrupts),
		cmocka_unit_test(test_a_large_host_counts_every_group_at_every_moment),
		cmocka_unit_test(test_slices_vary_by_a_quarter),
		cmocka_unit_test(test_a_single_group_is_never_switched),
		cmocka_unit_test(test_slow_switches_lengthen_the_slices),
		cmocka_unit_test(test_totals_keep_pace_while_the_slices_lengthen),
		cmocka_unit_test(test_rates_have_no_saw_tooth),
		cmocka_unit_test(test_scrapes_read_at_most_once_a_second),
		cmocka_unit_test(test_a_shared_group_is_scaled_slice_by_slice),
		cmocka_unit_test(test_metrics_are_weighted_not_averaged),
		cmocka_unit_test(test_gauges_forget_what_left_the_window),
		cmocka_unit_test(test_a_users_metric_keeps_its_sign),
		cmocka_unit_test(test_a_short_dip_below_zero_is_made_up_for),
		cmocka_unit_test(test_a_built_in_metric_stops_at_zero),
		cmocka_unit_test(test_a_rate_adds_up_over_cpus),
		cmocka_unit_test(test_a_rate_is_not_thinned_by_time_that_was_not_counted),
		cmocka_unit_test(test_a_name_that_gets_a_new_meaning_keeps_no_old_rate),
		cmocka_unit_test(test_a_formula_too_wide_is_split_and_marked),
		cmocka_unit_test(test_the_first_scrape_after_ready_is_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
