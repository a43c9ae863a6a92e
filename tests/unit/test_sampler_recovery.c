/* The sampler through hotplug, competitors, suspend, pause and reload. Each scrape checks that no total fell.
 */
#include "unit.h"

#include "rig.h"

#define EXTRA_METRIC                                                                                         \
	"{\"version\": 1, \"extends\": \"auto\","                                                            \
	" \"metrics\": {\"mine\": {\"formula\": \"l2d_cache_refill / l1d_cache_refill\"}}}"

/* How many CPUs' worth of events the last two scrapes show. */
static double cycles_in_cpus(void)
{
	return rig_rate("pmu_events_total event=cpu_cycles") / 2.5e9;
}

static double refills_in_cpus(void)
{
	return rig_rate("pmu_events_total event=l2d_cache_refill") / 16e6;
}

static void expect_cpus(double cpus)
{
	rig_measure(15);
	assert_near(cycles_in_cpus(), cpus, 0.01);
	assert_near(refills_in_cpus(), cpus, 0.01);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
}

static void test_an_offline_cpu_stops_at_once_and_comes_back(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);

	size_t descriptors = sim_stats(SIM_ALL_CPUS).descriptors;

	sim_set_online(2, false);
	expect_cpus(3);
	assert_near(rig_value("pmu_cpus core=neoverse-v2"), 3, 0);
	assert_int_equal(rig_count("pmu_cpu_events_total cpu=2"), 0);

	sim_set_online(2, true);
	rig_run(3);
	rig_measure(1.1);
	assert_near(rig_rate("pmu_cpu_events_total cpu=2 event=cpu_cycles") / 2.5e9, 1, 0.001);
	rig_run(10);
	expect_cpus(4);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, descriptors);
	rig_stop();
}

static void test_a_cpu_that_left_and_came_back_within_a_slice(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	sim_set_online(1, false);
	sim_set_online(1, true);
	rig_run(10);
	expect_cpus(4);
	rig_stop();
}

static void test_cores_that_were_offline_at_the_start(void **state)
{
	(void)state;
	rig_boot("big-little", 4);
	for (int cpu = 1; cpu < 4; cpu++)
		sim_set_online(cpu, false);
	rig_start(NULL);
	assert_int_equal(rig_count("pmu_ipc"), 1);
	for (int cpu = 1; cpu < 4; cpu++)
		sim_set_online(cpu, true);
	rig_run(10);
	rig_measure(15);
	assert_near(rig_value("pmu_ipc core=cortex-a76"), 1.6, 0.001);
	assert_near(refills_in_cpus(), 4, 0.01);

	sim_set_online(2, false);
	sim_set_online(3, false);
	rig_measure(5);
	assert_int_equal(rig_count("pmu_ipc core=cortex-a76") + rig_count("pmu_events_total core=cortex-a76"),
			 0);
	rig_stop();
}

static void test_a_failed_reload_hides_no_new_cpu(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	sim_set_online(3, false);
	rig_start(NULL);
	sim_set_online(3, true);
	assert_true(rig_reload("{\"version\": 1, \"events\": {\"wide\": {\"code\": \"0x123456\"}}}") < 0);
	rig_run(75);
	expect_cpus(4);
	rig_stop();
}

static void test_hardware_is_not_available_while_nothing_opens(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	sim_fail(SIM_CALL_ANY, 0, SIM_FOREVER, EACCES);
	rig_measure(5);
	assert_near(rig_value("pmu_hardware_available"), 0, 0);
	sim_fail(0, 0, 0, 0);
	rig_measure(30);
	assert_near(rig_value("pmu_hardware_available"), 1, 0);
	sampler_set_paused(rig.sampler, true);
	rig_measure(5);
	assert_near(rig_value("pmu_hardware_available"), 1, 0);
	rig_stop();
}

static void test_split_metrics_stay_right_while_cpus_come_and_go(void **state)
{
	(void)state;
	rig_boot("guest", 2);
	rig.options.per_cpu = PER_CPU_ALL;
	rig_start(NULL);
	for (int step = 0; step < 200; step++) {
		if (step % 25 == 0)
			sim_set_online(1, step % 50 != 0);
		if (step == 140)
			sim_advance(600 * NS_PER_SECOND);
		rig_measure(5);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		if (rig_count("pmu_cpu_l2_mpki cpu=1") > 0)
			assert_near(rig_value("pmu_cpu_l2_mpki cpu=1"), 4, 0.04);
	}
	assert_int_equal(rig_count("pmu_cpu_l2_mpki"), 2);
	rig_stop();
}

static void test_suspend_invents_nothing(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	sim_suspend();
	rig_measure(10);
	assert_near(cycles_in_cpus(), 3.5, 0.501);
	assert_true(refills_in_cpus() <= 4.001);
	expect_cpus(4);
	assert_near(rig_rate("pmu_events_total event=context_switches"), 4 * 500, 1);
	rig_stop();
}

static void test_a_stopped_process_catches_up(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	sim_advance(3600 * NS_PER_SECOND);
	rig_run(10);
	rig_scrape();
	assert_near(cycles_in_cpus(), 4, 0.01);
	assert_near(refills_in_cpus(), 4, 0.01);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	expect_cpus(4);
	rig_stop();
}

static void test_growth_stops_on_a_cpu_that_gets_no_time(void **state)
{
	(void)state;
	rig_boot("v2", 8);
	rig_start(NULL);
	sim_set_pinned(5, 6, true);
	rig_run(2 * 1.25 * rig_value("pmu_groups core=neoverse-v2") + 1.25);
	expect_cpus(7);
	sim_set_pinned(5, 0, false);
	rig_run(8);
	expect_cpus(8);
	rig_stop();
}

static void test_the_plan_shrinks_and_grows_with_the_room(void **state)
{
	(void)state;
	rig_boot("v2", 8);
	rig_start(NULL);

	double groups = rig_value("pmu_groups core=neoverse-v2");

	sim_set_pinned(SIM_ALL_CPUS, 3, false);
	rig_run(60);
	expect_cpus(8);
	assert_true(rig_value("pmu_groups core=neoverse-v2") > groups);

	/* Looking for room must not cost the counts. */
	rig_measure(600);
	assert_near(refills_in_cpus(), 8, 0.02);

	sim_set_pinned(SIM_ALL_CPUS, 0, false);
	rig_run(75);
	expect_cpus(8);
	assert_near(rig_value("pmu_groups core=neoverse-v2"), groups, 0);
	rig_stop();
}

/* With two counters taken only the full groups starve, and the CPUs still count cycles in the others. */
static void test_the_plan_shrinks_when_only_some_groups_starve(void **state)
{
	(void)state;
	for (unsigned pinned = 2; pinned <= 4; pinned++) {
		rig_boot("n1", 8);
		rig_start(NULL);

		size_t n_metrics = rig_check_gauges();

		sim_set_pinned(SIM_ALL_CPUS, pinned, false);
		rig_run(60);
		rig_measure(15);
		assert_int_equal(rig_check_gauges(), n_metrics);
		assert_near(cycles_in_cpus(), 8, 0.01);
		rig_stop();
	}
}

static void test_series_are_withheld_while_others_hold_every_counter(void **state)
{
	(void)state;
	for (int from_the_start = 0; from_the_start <= 1; from_the_start++) {
		rig_boot("v2", 4);
		sim_set_pinned(SIM_ALL_CPUS, from_the_start ? 6 : 0, from_the_start);
		rig_start(NULL);
		sim_set_pinned(SIM_ALL_CPUS, 6, true);
		rig_measure(30);
		assert_int_equal(rig_count("pmu_events_total core=neoverse-v2") + rig_check_gauges(), 0);
		sim_set_pinned(SIM_ALL_CPUS, 0, false);
		rig_run(75);
		expect_cpus(4);
		assert_near(rig_value("pmu_hardware_available"), 1, 0);
		rig_stop();
	}
}

static void test_a_pause_frees_the_counters_and_adds_nothing(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);

	double refills = rig_value("pmu_events_total event=l2d_cache_refill");

	sampler_set_paused(rig.sampler, true);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).enabled_groups, 0);
	sim_set_online(3, false);
	rig_measure(300);
	assert_int_equal(rig_reload(EXTRA_METRIC), 0);
	rig_measure(300);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).enabled_groups, 0);
	assert_near(rig_value("pmu_paused"), 1, 0);
	assert_int_equal(rig_count("pmu_events_total") + rig_check_gauges(), 0);

	sampler_set_paused(rig.sampler, false);
	rig_measure(10);
	assert_near(rig_value("pmu_events_total event=l2d_cache_refill") - refills, 3 * 16e6 * 7.5,
		    3 * 16e6 * 2.51);
	expect_cpus(3);
	assert_near(rig_value("pmu_paused"), 0, 0);
	rig_stop();
}

static void test_a_start_while_paused_touches_no_counter(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig.options.start_paused = true;
	rig_start(NULL);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).most_enabled_groups, 0);
	sampler_set_paused(rig.sampler, false);
	rig_run(10);
	expect_cpus(4);
	rig_stop();
}

static void test_a_reload_keeps_the_gauges_that_it_does_not_change(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	assert_int_equal(rig_reload(EXTRA_METRIC), 0);
	for (int step = 0; step < 10; step++) {
		rig_scrape();
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		rig_run(0.04);
	}
	rig_stop();
}

static void test_a_cpu_that_comes_back_makes_no_event_read_high(void **state)
{
	(void)state;
	rig_boot("guest", 2);
	rig_start(NULL);
	sim_set_online(1, false);
	rig_run(30);
	sim_set_online(1, true);
	for (int step = 0; step < 20; step++) {
		rig_measure(2);
		assert_near(refills_in_cpus() / cycles_in_cpus(), 1, 0.001);
	}
	rig_stop();
}

static void test_cpus_with_fewer_counters_get_a_plan_of_their_own(void **state)
{
	(void)state;
	rig_boot("v2", 8);
	for (int cpu = 5; cpu < 8; cpu++)
		sim_set_pinned(cpu, 4, false);
	rig_start(NULL);
	expect_cpus(8);
	assert_near(rig_value("pmu_groups"), 5, 0);
	assert_true(sim_stats(7).descriptors > sim_stats(0).descriptors);
	sim_set_pinned(SIM_ALL_CPUS, 0, false);
	rig_run(70);
	expect_cpus(8);
	assert_int_equal(sim_stats(7).descriptors, sim_stats(0).descriptors);
	rig_stop();
}

static void test_totals_outlast_reloads(void **state)
{
	(void)state;
	rig_boot("v2", 4);
	rig_start(NULL);
	for (int round = 0; round < 6; round++) {
		assert_int_equal(rig_reload(round % 2 ? NULL : EXTRA_METRIC), 0);
		rig_run(20);
		rig_scrape();
		assert_near(cycles_in_cpus(), 4, 0.01);
		assert_near(refills_in_cpus(), 3.95, 0.051);
		assert_int_equal(rig_count("pmu_metric_value metric=mine"), round % 2 == 0);
	}
	assert_true(rig_reload("{\"version\": 1, \"extends\": \"auto\", \"metrics\": {\"m\": {\"formula\": "
			       "\"1 +\"}}}") < 0);
	expect_cpus(4);
	rig_stop();
}

/* On an idle CPU, the first microseconds of a turn are the daemon's own work. */
static void test_a_turn_cut_short_sets_no_rate(void **state)
{
	const struct sim_workload idle = { .rhythm = SIM_STEADY };

	(void)state;
	rig_boot("v2", 5);
	sim_set_workload(SIM_ALL_CPUS, &idle);
	rig_start(NULL);
	for (int round = 0; round < 6; round++) {
		sim_advance_to(sampler_tick(rig.sampler, perf_now_ns()));
		sampler_tick(rig.sampler, perf_now_ns());
		sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ .busy = sim_typical_profile() });
		sim_advance(100 * NS_PER_US);
		sim_set_workload(SIM_ALL_CPUS, &idle);
		assert_int_equal(rig_reload(round % 2 ? NULL : EXTRA_METRIC), 0);
		rig_measure(10 + round);
	}
	assert_true(rig_value("pmu_events_total event=l2d_cache_refill") <=
		    sim_truth("l2d_cache_refill", SIM_ALL_CPUS));
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_offline_cpu_stops_at_once_and_comes_back),
		cmocka_unit_test(test_a_cpu_that_left_and_came_back_within_a_slice),
		cmocka_unit_test(test_cores_that_were_offline_at_the_start),
		cmocka_unit_test(test_a_failed_reload_hides_no_new_cpu),
		cmocka_unit_test(test_hardware_is_not_available_while_nothing_opens),
		cmocka_unit_test(test_split_metrics_stay_right_while_cpus_come_and_go),
		cmocka_unit_test(test_suspend_invents_nothing),
		cmocka_unit_test(test_a_stopped_process_catches_up),
		cmocka_unit_test(test_growth_stops_on_a_cpu_that_gets_no_time),
		cmocka_unit_test(test_the_plan_shrinks_and_grows_with_the_room),
		cmocka_unit_test(test_the_plan_shrinks_when_only_some_groups_starve),
		cmocka_unit_test(test_series_are_withheld_while_others_hold_every_counter),
		cmocka_unit_test(test_a_pause_frees_the_counters_and_adds_nothing),
		cmocka_unit_test(test_a_start_while_paused_touches_no_counter),
		cmocka_unit_test(test_a_reload_keeps_the_gauges_that_it_does_not_change),
		cmocka_unit_test(test_a_cpu_that_comes_back_makes_no_event_read_high),
		cmocka_unit_test(test_cpus_with_fewer_counters_get_a_plan_of_their_own),
		cmocka_unit_test(test_totals_outlast_reloads),
		cmocka_unit_test(test_a_turn_cut_short_sets_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
