/* What hypervisors, old kernels and firmware do to a PMU: each metric is right, or absent with a reason. */
#include "unit.h"

#include "rig.h"

#define ODD_EVENT "{\"version\": 1, \"extends\": \"auto\", \"events\": {\"odd\": {\"code\": \"0x7abc\"}}}"

static const struct rotation *core_rotation(void)
{
	return rig.sampler->rotations.items[0];
}

static bool has_reason(const char *metric)
{
	const struct selection *selection = core_rotation()->domain->selection;

	for (size_t i = 0; i < selection->n_omissions; i++)
		if (text_equal(selection->omissions[i].name, metric))
			return true;
	for (const struct selected_metric *m = selection->metrics;
	     m < selection->metrics + selection->n_metrics; m++)
		for (size_t i = 0; text_equal(m->metric->name, metric) && i < m->n_events; i++)
			if (totals_why_withheld(rotation_totals(core_rotation()), m->events[i]))
				return true;
	return false;
}

static void test_each_platform_gives_right_values_or_a_reason(void **state)
{
	static const struct {
		const char *preset;
		unsigned counters;
		size_t n_absent;
	} platforms[] = {
		/* Top-down, memory stalls, the last level and the instruction TLB. */
		{ "graviton-small", 3, 7 },
		{ "graviton-small-2", 2, 7 },
		{ "graviton-large", 6, 0 },
		{ "cobalt", 7, 0 },
		{ "c4a", 7, 1 },
		{ "grace", 7, 0 },
		{ "kvm-host", 7, 5 },
		{ "old-kernel", 7, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(platforms); i++) {
		rig_boot(platforms[i].preset, 4);
		rig.options.slice_ns = SLICE_AUTO;
		rig_start(NULL);
		rig_measure(130);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS - platforms[i].n_absent);
		for (size_t m = 0; m < N_TRUE_METRICS; m++)
			assert_int_not_equal(rig_count("pmu_%s", true_metrics[m].name),
					     has_reason(true_metrics[m].name));
		for (size_t s = 0; s < rig.now.count; s++)
			assert_false(text_after(rig.now.series[s].name, "pmu_events_total") &&
				     rig.now.series[s].value == 0);
		assert_int_equal(rig_value("pmu_counters"), platforms[i].counters);
		assert_int_equal(core_rotation()->budget.opens, platforms[i].counters);
		rig_stop();
	}
}

static void test_hidden_events_are_found_on_an_idle_guest_and_kept_by_a_reload(void **state)
{
	(void)state;
	rig_boot("graviton-large", 2);
	rig.options.spare_counters = 0;
	sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ 0 });
	assert_int_equal(rig_try_start(NULL), 0);
	sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ .busy = sim_typical_profile() });
	assert_int_equal(rig_reload(ODD_EVENT), 0);
	rig_measure(60);
	assert_near(rig_value("pmu_topdown_backend_bound_ratio"), 0.45, 0.001);
	rig_stop();
}

static void test_an_event_is_withheld_until_it_has_counted(void **state)
{
	static const char *const presets[] = { "v2", "cobalt" };
	struct sim_workload work = { .busy = sim_typical_profile() };

	(void)state;
	for (int is_guest = 0; is_guest <= 1; is_guest++) {
		rig_boot(presets[is_guest], 2);
		work.busy.itlb_mpki = 0;
		sim_set_workload(SIM_ALL_CPUS, &work);
		rig_start(ODD_EVENT);
		assert_int_equal(rig_count("pmu_events_total event=odd"), 0);
		assert_int_equal(rig_count("pmu_itlb_mpki"), !is_guest);
		work.busy.itlb_mpki = 2;
		sim_set_workload(SIM_ALL_CPUS, &work);
		rig_measure(60);
		assert_near(rig_value("pmu_itlb_mpki"), 2, 0.01);
		rig_stop();
	}
}

static void test_a_counter_that_the_host_has_no_room_for_is_no_counter(void **state)
{
	static const unsigned rooms[] = { 4, 2, 6 };

	(void)state;
	rig_boot("cobalt", 2);
	sim_set_host_room(SIM_ALL_CPUS, rooms[0]);
	rig_start(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++) {
		sim_set_host_room(SIM_ALL_CPUS, rooms[i]);
		rig_measure(150);
		assert_int_equal(rig_value("pmu_counters"), rooms[i] + 1);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		assert_int_equal(rig_value("pmu_cpus core=cobalt-100"), 2);
	}
	rig_stop();
}

static void run_with_busy_share(double share, int seconds)
{
	static double ticks;

	for (int i = 0; i < seconds; i++) {
		ticks += 100 * share;
		sim_write_file("proc/stat",
			       "cpu  %.0f 0 0 0 0 0 0 0\ncpu0 %.0f 0 0 900000 0 0 0 900000\nintr 1", ticks,
			       ticks);
		rig_run(1);
	}
	rig_scrape();
}

static void test_counters_that_stop_on_a_busy_cpu_are_withheld(void **state)
{
	struct sim_workload work = { .busy = sim_typical_profile() };

	(void)state;
	rig_boot("graviton-large", 1);
	rig_start(NULL);
	work.busy.ghz = 4e-6;
	sim_set_workload(0, &work);
	run_with_busy_share(0.001, 120);
	assert_int_equal(rig_count("pmu_ipc"), 1);
	run_with_busy_share(1, 50);
	assert_int_equal(rig_value("pmu_hardware_available"), 0);
	assert_int_equal(rig_count("pmu_ipc"), 0);
	assert_non_null(strstr(sampler_why_no_hardware(rig.sampler), "next to nothing"));
	work.busy.ghz = 2.5;
	sim_set_workload(0, &work);
	run_with_busy_share(1, 60);
	assert_int_equal(rig_value("pmu_hardware_available"), 1);
	assert_near(rig_value("pmu_ipc"), 1.6, 0.001);
	rig_stop();
}

static void test_a_last_level_that_repeats_l2_is_withheld(void **state)
{
	struct sim_workload work = { .busy = sim_typical_profile() }, streaming = work;

	(void)state;
	streaming.busy.llc_read_mpki = streaming.busy.l2_mpki;
	rig_boot("v3", 4);
	sim_set_workload(SIM_ALL_CPUS, &streaming);
	rig_start(NULL);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS - 1);
	assert_true(has_reason("llc_read_mpki"));

	/* Once it has differed it is a cache of its own, even if every miss of L2 goes on to miss it. */
	sim_set_workload(SIM_ALL_CPUS, &work);
	rig_run(20);
	sim_set_workload(SIM_ALL_CPUS, &streaming);
	rig_measure(60);
	assert_near(rig_value("pmu_llc_read_mpki"), 4, 0.01);
	rig_stop();
}

static void test_cpus_that_guests_run_on_get_a_plan_of_their_own(void **state)
{
	(void)state;
	rig_boot("kvm-host", 8);
	rig_start(NULL);
	for (int cpu = 5; cpu < 8; cpu++)
		sim_set_pinned(cpu, 4, false);
	rig_run(30);
	rig_measure(60);
	assert_near(rig_rate("pmu_events_total event=cpu_cycles") / (8 * 2.5e9), 1, 0.001);
	assert_near(rig_rate("pmu_events_total event=l2d_cache_refill") / (8 * 16e6), 1, 0.001);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS - 5);
	rig_stop();
}

static void test_an_unknown_core_gets_no_top_down(void **state)
{
	struct sim_machine machine = sim_preset("v2", 2);

	(void)state;
	machine.cores[0].midr = 0x420fd4f0;
	rig_boot_machine(&machine);
	rig_start(NULL);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS - 4);
	assert_true(has_reason("topdown_retiring_ratio"));
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_platform_gives_right_values_or_a_reason),
		cmocka_unit_test(test_hidden_events_are_found_on_an_idle_guest_and_kept_by_a_reload),
		cmocka_unit_test(test_an_event_is_withheld_until_it_has_counted),
		cmocka_unit_test(test_a_counter_that_the_host_has_no_room_for_is_no_counter),
		cmocka_unit_test(test_counters_that_stop_on_a_busy_cpu_are_withheld),
		cmocka_unit_test(test_a_last_level_that_repeats_l2_is_withheld),
		cmocka_unit_test(test_cpus_that_guests_run_on_get_a_plan_of_their_own),
		cmocka_unit_test(test_an_unknown_core_gets_no_top_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
