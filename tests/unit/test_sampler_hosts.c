/* What the sampler makes of each kind of host: its cores, its events, its counters and its series. */
#include "unit.h"

#include "rig.h"

static void test_every_host_gives_its_metrics(void **state)
{
	static const struct {
		const char *preset, *core;
		size_t least_metrics;
	} cases[] = {
		{ "n1", "neoverse-n1", 11 },  { "v1", "neoverse-v1", 16 },
		{ "n2", "neoverse-n2", 16 },  { "n2-r0p0", "neoverse-n2", 16 },
		{ "v2", "neoverse-v2", 16 },  { "n3", "neoverse-n3", 16 },
		{ "v3", "neoverse-v3", 16 },  { "big-little", "cortex-a76", 11 },
		{ "armv7", "cortex-a15", 5 }, { "m1", NULL, 6 },
		{ "x86", NULL, 2 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_boot(cases[i].preset, 4);
		rig_start(NULL);
		rig_measure(15);
		if (rig_check_gauges() < cases[i].least_metrics)
			fail_msg("%s has only %zu metrics", cases[i].preset, rig_check_gauges());
		assert_true(!cases[i].core || rig_count("pmu_ipc core=%s", cases[i].core) == 1);
		assert_near(rig_rate("pmu_events_total event=cpu_cycles") / (4 * 2.5e9), 1, 0.001);
		assert_near(rig_value("pmu_hardware_available"), 1, 0);
		assert_in_range(rig_value("pmu_groups") / (double)rig_count("pmu_groups"), 1, 5);
		assert_int_equal(rig_count("pmu_metric_info grouping=split"), 0);
		rig_stop();
	}
}

static void give_ipc(int cpu, double ipc)
{
	struct sim_workload workload = { .busy = sim_typical_profile() };

	workload.busy.ipc = ipc;
	sim_set_workload(cpu, &workload);
}

static void test_unlike_cores_are_kept_apart(void **state)
{
	(void)state;
	for (int shares_pmu = 0; shares_pmu <= 1; shares_pmu++) {
		struct sim_machine machine = sim_preset("big-little", 4);

		if (shares_pmu)
			machine.cores[0].pmu = machine.cores[1].pmu = "armv8_pmuv3";
		rig_boot_machine(&machine);
		give_ipc(0, 0.5);
		give_ipc(1, 0.5);
		rig_start(NULL);
		assert_near(rig_value("pmu_ipc core=cortex-a55 pmu=%s", machine.cores[0].pmu), 0.5, 0.001);
		assert_near(rig_value("pmu_ipc core=cortex-a76 pmu=%s", machine.cores[1].pmu), 1.6, 0.001);
		assert_int_equal(rig_count("pmu_cpu_events_total core=cortex-a55 cpu=1"), 2);
		assert_int_equal(rig_count("pmu_cpu_events_total core=cortex-a55 cpu=2"), 0);
		rig_stop();
	}
}

static void test_an_unknown_core_gets_the_architectural_metrics(void **state)
{
	struct sim_machine machine = sim_preset("n1", 2);

	(void)state;
	machine.cores[0].midr = 0x7e0f1230;
	rig_boot_machine(&machine);
	rig_start(NULL);
	assert_in_range(rig_check_gauges(), 8, N_TRUE_METRICS);
	assert_int_equal(rig_count("pmu_topdown_*"), 0);
	rig_stop();
}

static void test_no_pmu_and_fake_counters_leave_software_events(void **state)
{
	struct sim_machine machines[] = { sim_preset("no-pmu", 2), sim_preset("v2", 2) };

	(void)state;
	machines[1].cores[0].fake_counters = true;
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		rig_boot_machine(&machines[i]);
		rig_start(NULL);
		rig_measure(15);
		assert_near(rig_value("pmu_hardware_available"), 0, 0);
		assert_non_null(sampler_why_no_hardware(rig.sampler));
		assert_int_equal(rig_check_gauges() + rig_count("pmu_events_total event=cpu_cycles"), 0);
		assert_near(rig_rate("pmu_events_total event=context_switches"), 2 * 500, 1);
		rig_stop();
	}
}

static void test_a_refusal_names_the_setting_and_the_capability(void **state)
{
	struct sim_machine machine = sim_preset("v2", 2);

	(void)state;
	machine.paranoid = 3;
	machine.privilege = SIM_CAP_PERFMON;
	rig_boot_machine(&machine);
	assert_int_equal(rig_try_start(NULL), -EACCES);
	assert_non_null(strstr(rig.error.message, "perf_event_paranoid"));
	assert_non_null(strstr(rig.error.message, "CAP_SYS_ADMIN"));
	rig_stop();
}

static void test_a_missing_event_makes_its_metrics_absent(void **state)
{
	struct sim_machine machine = sim_preset("v2", 2);

	(void)state;
	machine.cores[0].lacks = "l2d_cache_refill stall_backend_mem";
	rig_boot_machine(&machine);
	rig_start(NULL);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS - 2);
	assert_int_equal(rig_count("pmu_* metric=l2_mpki") + rig_count("pmu_* event=l2d_cache_refill"), 0);
	rig_stop();
}

static void test_the_budget_is_what_really_runs(void **state)
{
	static const struct {
		unsigned pinned;
		bool cycle_counter;
		double budget;
	} cases[] = { { 0, false, 7 }, { 0, true, 6 }, { 3, false, 4 }, { 4, true, 2 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_boot("v2", 4);
		rig.options.spare_counters = 0;
		sim_set_pinned(SIM_ALL_CPUS, cases[i].pinned, cases[i].cycle_counter);
		rig_start(NULL);
		rig_run(60);
		rig_scrape();
		assert_near(rig_value("pmu_counters"), cases[i].budget, 0);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		rig_stop();
	}
}

static void test_a_guest_on_the_probed_cpu_does_not_shrink_the_plan(void **state)
{
	(void)state;
	rig_boot("v2", 16);
	sim_set_pinned(0, 6, true);
	rig_start(NULL);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	assert_in_range(rig_value("pmu_groups"), 1, 5);
	rig_stop();
}

static void test_a_colleague_gets_the_spare_counter(void **state)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .config = 0x08 };
	uint64_t instructions = 0;

	(void)state;
	rig_boot("v2", 2);
	rig_start(NULL);

	int fd = perf_open(&attr, 1, -1, -1);

	rig_run(10);
	perf_read(fd, &instructions, sizeof(instructions));
	perf_close(fd);
	assert_near((double)instructions / (10 * 4e9), 1, 1e-4);
	rig_stop();
}

static void test_guest_time_is_counted(void **state)
{
	struct sim_workload workload = { .busy = sim_typical_profile() };

	(void)state;
	workload.busy.guest_share = 0.5;
	rig_boot("v2", 2);
	sim_set_workload(SIM_ALL_CPUS, &workload);
	rig_start(NULL);
	rig_measure(15);
	assert_near(rig_rate("pmu_events_total event=inst_retired") / (2 * 4e9), 1, 0.001);
	rig_stop();
}

static void test_counting_only_guests_is_not_taken_for_fake_counters(void **state)
{
	struct sim_workload workload = { .busy = sim_typical_profile() };

	(void)state;
	workload.busy.guest_share = 0.5;
	rig_boot("v2", 2);
	sim_set_workload(1, &workload);
	rig_start("{\"version\": 1, \"events\": {\"cpu_cycles\": {\"code\": 17, \"mode\": \"guest\"},"
		  " \"inst_retired\": {\"code\": 8, \"mode\": \"guest\"}}}");
	rig_measure(15);
	assert_near(rig_rate("pmu_events_total event=inst_retired") / 4e9, 0.5, 0.001);
	rig_stop();
}

static void test_isolated_cpus_are_left_alone_unless_named(void **state)
{
	struct sim_machine machine = sim_preset("v2", 6);
	struct cpulist named;

	(void)state;
	machine.isolated = "0";
	machine.nohz_full = "4-5";
	rig_boot_machine(&machine);
	sim_set_current_cpu(3);
	rig_start(NULL);
	assert_near(rig_value("pmu_cpus core=neoverse-v2"), 3, 0);
	assert_int_equal(sim_stats(0).interrupts + sim_stats(4).interrupts + sim_stats(5).interrupts, 0);
	rig_stop();

	rig_boot_machine(&machine);
	assert_true(cpulist_parse("3-4", &named));
	rig.options.cpus = &named;
	rig_start(NULL);
	assert_near(rig_value("pmu_cpus core=neoverse-v2"), 2, 0);
	assert_int_equal(rig_count("pmu_cpu_events_total cpu=4"), 2);
	assert_int_equal(sim_stats(1).interrupts, 0);
	rig_stop();
}

static void test_per_cpu_modes_and_the_series_budget(void **state)
{
	(void)state;
	for (enum per_cpu mode = PER_CPU_NONE; mode <= PER_CPU_ALL; mode++) {
		rig_boot("v2", 8);
		rig.options.per_cpu = mode;
		give_ipc(3, 0.5);
		rig_start(NULL);
		assert_in_range(rig.now.count - rig_count("pmu_cpu_*"), 50, 175);
		if (mode == PER_CPU_ALL) {
			assert_near(rig_value("pmu_cpu_ipc cpu=3"), 0.5, 0.001);
			assert_near(rig_value("pmu_cpu_l2_mpki cpu=4"), 4, 0.004);
			assert_near(rig_value("pmu_cpu_events_total event=dtlb_walk") /
					    rig_value("pmu_events_total event=dtlb_walk"),
				    1, 1e-6);
		} else {
			assert_int_equal(rig_count("pmu_cpu_*"), mode == PER_CPU_BASIC ? 2 * 8 : 0);
		}
		rig_stop();
	}
}

static void test_all_sets_together_stay_right(void **state)
{
	CLEANUP(strings_release) struct strings sets = { 0 };

	(void)state;
	strings_add(&sets, "all");
	rig_boot("v3", 4);
	rig.options.choice = &(struct metric_choice){ .sets = sets };
	rig_start(NULL);
	rig_run(60);
	rig_scrape();
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	assert_near(rig_value("pmu_l1d_miss_ratio"), 0.012 / 0.4, 1e-5);
	assert_near(rig_value("pmu_load_ops_ratio"), 0.25, 1e-4);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_host_gives_its_metrics),
		cmocka_unit_test(test_unlike_cores_are_kept_apart),
		cmocka_unit_test(test_an_unknown_core_gets_the_architectural_metrics),
		cmocka_unit_test(test_no_pmu_and_fake_counters_leave_software_events),
		cmocka_unit_test(test_a_refusal_names_the_setting_and_the_capability),
		cmocka_unit_test(test_a_missing_event_makes_its_metrics_absent),
		cmocka_unit_test(test_the_budget_is_what_really_runs),
		cmocka_unit_test(test_a_guest_on_the_probed_cpu_does_not_shrink_the_plan),
		cmocka_unit_test(test_a_colleague_gets_the_spare_counter),
		cmocka_unit_test(test_guest_time_is_counted),
		cmocka_unit_test(test_counting_only_guests_is_not_taken_for_fake_counters),
		cmocka_unit_test(test_isolated_cpus_are_left_alone_unless_named),
		cmocka_unit_test(test_per_cpu_modes_and_the_series_budget),
		cmocka_unit_test(test_all_sets_together_stay_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
