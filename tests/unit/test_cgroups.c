/* Counts by cgroup on the simulated kernel, seen through scrapes. */
#include "unit.h"

#include <sys/resource.h>

#include "base/random.h"
#include "cgroup/support.h"
#include "rig.h"
#include "sim/cgroups.h"

#define HZ 2.5e9
#define EVENTS "pmu_cgroup_events_total"

static struct sim_profile fast, slow;

static void boot(const char *preset, int cpus, const char *glob)
{
	rig_boot(preset, cpus);
	rig_add_cgroups(glob);
	fast = slow = sim_typical_profile();
	slow.ipc = 0.5;
	slow.backend_stall = 0.7;
	slow.llc_read_mpki = 20;
}

static double cpus_of(const char *cgroup)
{
	return rig_rate(EVENTS " cgroup=%s event=cpu_cycles", cgroup) / HZ;
}

static void expect_work(const char *cgroup, double cpus, const struct sim_profile *profile, double tolerance)
{
	const struct {
		const char *event;
		double per_cycle;
	} events[] = {
		{ "cpu_cycles", 1 },
		{ "inst_retired", profile->ipc },
		{ "stall_backend", profile->backend_stall },
		{ "ll_cache_miss_rd", profile->ipc * profile->llc_read_mpki / 1000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		double got = rig_rate(EVENTS " cgroup=%s event=%s", cgroup, events[i].event);
		double want = cpus * HZ * events[i].per_cycle;

		if (!(fabs(got / want - 1) <= tolerance))
			fail_msg("%s has %g %s a second, not %g", cgroup, got, events[i].event, want);
	}
}

static double metric_of(const char *cgroup, const char *metric)
{
	return rig_increase("pmu_cgroup_metric_numerator_total cgroup=%s metric=%s", cgroup, metric) /
	       rig_increase("pmu_cgroup_metric_denominator_total cgroup=%s metric=%s", cgroup, metric);
}

static void start_three(void)
{
	SET_CGROUPS(0.01, { "/a", "0", 0.2, .busy = &slow }, { "/b", "0-1", 0.6, .busy = &fast },
		    { "/alone", "2", 1, .busy = &slow });
	rig_start(NULL);
}

static void test_each_cgroup_gets_its_own_work_in_every_minute(void **state)
{
	(void)state;
	boot("v2", 4, "/*");
	start_three();
	for (int minute = 0; minute < 5; minute++) {
		rig_measure(60);
		expect_work("/a", 0.2, &slow, 0.005);
		expect_work("/b", 1.2, &fast, 0.005);
		expect_work("/alone", 1, &slow, 0.005);
	}
	assert_true(rig_value("pmu_groups") > 1);
	assert_int_equal(rig_count("pmu_cgroup* cgroup=/a"), 5);
	assert_near(rig_rate("pmu_events_total event=cpu_cycles"), (2.4 + 1) * HZ,
		    0.002 * HZ); /* CPU 3 works for the root */
	assert_near(rig_rate("pmu_exporter_cgroup_switches_total"), 500, 1);
	assert_near(rig_increase("pmu_exporter_cgroup_unattributed_seconds_total"), 0, 0.01);
	rig_stop();
}

/* Bursts of random length, of which the group that has the misses sees about one in five. */
static void test_bursty_work_has_no_bias(void **state)
{
	uint64_t random = 1;
	double busy_seconds = 0;

	(void)state;
	boot("v2", 1, "/*");
	SET_CGROUPS(1, { .path = "/a" });
	rig_start(NULL);
	for (int burst = 0; burst < 4000; burst++) {
		double seconds = 3 * random_fraction(&random);

		SET_CGROUPS(1, { "/a", "0", 1, .busy = &slow });
		rig_run(seconds);
		busy_seconds += seconds;
		SET_CGROUPS(1, { .path = "/a" });
		rig_run(9 * random_fraction(&random));
	}
	rig_scrape();
	expect_work("/a", busy_seconds / rig.seconds, &slow, 0.05);
	assert_near(cpus_of("/a") * rig.seconds / busy_seconds, 1, 0.0001);
	rig_stop();
}

static void test_the_deepest_match_is_charged_with_its_descendants(void **state)
{
	(void)state;
	boot("v2", 1, "/s");
	rig_add_cgroups("/s/*.service");
	SET_CGROUPS(0.01, { "/s/a.service/x/y", "0", 0.1, .busy = &fast },
		    { "/s/a.service", "0", 0.2, .busy = &fast }, { "/s/b.scope", "0", 0.15, .busy = &slow },
		    { "/unmatched", "0", 0.4, .busy = &fast });
	rig_start(NULL);
	rig_measure(30);
	expect_work("/s/a.service", 0.3, &fast, 0.01);
	expect_work("/s", 0.15, &slow, 0.01);
	assert_int_equal(rig_count("pmu_cgroup_info"), 2);
	assert_int_equal(rig_count("pmu_cgroup_info unit=a.service"), 1);
	rig_stop();
}

/* The kernel's record of a new cgroup reaches only a counted CPU's ring; otherwise a walk must find it. */
static void test_a_new_cgroup_loses_none_of_its_first_counts(void **state)
{
	static struct cpulist second;

	(void)state;
	cpulist_add(&second, 1);
	for (int maker = 0; maker < 2; maker++) {
		boot("v2", 2, "/*");
		rig.options.cpus = &second;
		SET_CGROUPS(1, { .path = "/old" });
		rig_start(NULL);
		sim_set_current_cpu(maker);
		SET_CGROUPS(0.01, { .path = "/old" }, { "/old/brief", "1", 1, .busy = &fast });
		sim_advance(100 * NS_PER_MS);
		SET_CGROUPS(0.01, { .path = "/old" }, { "/new", "1", 0.5, .busy = &fast });
		rig_run(5);
		rig_scrape();
		rig_scrape();
		assert_near(rig_value(EVENTS " cgroup=/new event=cpu_cycles") / HZ, 2.5, 0.01);
		assert_near(rig_value(EVENTS " cgroup=/old event=cpu_cycles") / HZ, maker ? 0.1 : 0, 0.001);
		assert_near(rig_value("pmu_exporter_cgroup_unattributed_seconds_total reason=unknown"),
			    maker ? 0 : 0.1, 0.001);
		rig_stop();
	}
}

static void test_a_match_that_no_walk_reaches_is_reported(void **state)
{
	CLEANUP(buf_release) struct buf path = { 0 };

	(void)state;
	for (int depth = 0; depth < 40; depth++)
		buf_add_text(&path, "/d");
	buf_add_text(&path, "/job");
	boot("v2", 1, "/**/job");
	SET_CGROUPS(1, { .path = "/d" });
	rig_start(NULL);
	SET_CGROUPS(0.01, { buf_text(&path), "0", 0.5, .busy = &fast });
	for (int i = 0; i < 4; i++) {
		rig_measure(15);
		if (i > 0)
			assert_near(rig_rate("pmu_exporter_cgroup_unattributed_seconds_total reason=unknown"),
				    0.5, 0.01);
	}
	rig_stop();
}

static void test_what_is_over_the_limit_is_counted_together(void **state)
{
	(void)state;
	boot("v2", 1, "/*");
	rig.cgroup_options.max = 1;
	SET_CGROUPS(0.01, { "/z", "0", 0.1, .busy = &fast });
	rig_start(NULL);
	SET_CGROUPS(0.01, { "/z", "0", 0.1, .busy = &fast }, { "/a", "0", 0.2, .busy = &slow },
		    { "/b/child", "0", 0.3, .busy = &slow });
	rig_measure(5);
	rig_measure(5);
	rig_measure(30);
	expect_work("/z", 0.1, &fast, 0.01);
	expect_work("other", 0.5, &slow, 0.01);
	assert_near(rig_value("pmu_cgroups state=served"), 1, 0);
	assert_near(rig_value("pmu_cgroups state=over_limit"), 2, 0);

	SET_CGROUPS(0.01, { "/a", "0", 0.2, .busy = &slow });
	rig_measure(1);
	rig_measure(10);
	rig_measure(30);
	expect_work("/a", 0.2, &slow, 0.01);
	assert_int_equal(rig_count("pmu_cgroup_info"), 1);
	rig_stop();
}

/* The rig never wakes for a ring, so 6,000 switches a second overflow it in each slice. */
static void test_lost_samples_are_counted_and_charged_to_nobody(void **state)
{
	(void)state;
	boot("v2", 1, "/*");
	SET_CGROUPS(0.0005, { "/a", "0", 0.25, .busy = &slow }, { "/b", "0", 0.5, .busy = &fast });
	rig_start(NULL);
	rig_measure(10);

	double kept = 1 - rig_rate("pmu_exporter_cgroup_unattributed_seconds_total reason=lost");

	assert_near(kept, 0.5, 0.2);
	assert_near(rig_rate("pmu_exporter_cgroup_lost_samples_total"), 6000 * (1 - kept), 10);
	assert_near(cpus_of("/a"), 0.25 * kept, 0.001);
	assert_near(cpus_of("/b"), 0.5 * kept, 0.001);
	assert_near(rig_rate(EVENTS " cgroup=/a event=inst_retired") / HZ / cpus_of("/a"), slow.ipc, 1e-4);
	assert_near(rig_rate("pmu_events_total event=cpu_cycles") / HZ, 0.75, 0.001);
	rig_stop();
}

static void test_a_competitor_moves_no_count_to_another_cgroup(void **state)
{
	(void)state;
	boot("v2", 4, "/*");
	start_three();
	sim_set_flexible(SIM_ALL_CPUS, 6);
	rig_run(10);
	rig_measure(60);
	expect_work("/alone", 1, &slow, 0.02);
	assert_true(cpus_of("/a") <= 0.2 && cpus_of("/b") <= 1.2);
	assert_near(rig_rate(EVENTS " cgroup=/a event=inst_retired") / HZ, cpus_of("/a") * slow.ipc, 1e-6);
	assert_true(rig_rate("pmu_exporter_cgroup_unattributed_seconds_total reason=unseen") > 0.5);
	rig_stop();
}

static void test_detail_adds_every_metric(void **state)
{
	static const char *const presets[] = { "v2", "guest" }; /* the second splits its formulas */

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		boot(presets[i], 2, "/*");
		rig.cgroup_options.has_metrics = true;
		SET_CGROUPS(0.02, { "/a", "0-1", 0.2, .busy = &slow }, { "/b", "0", 0.6, .busy = &fast });
		rig_start("{\"version\": 1, \"extends\": \"auto\", \"metrics\": {\"hz\": {\"formula\": "
			  "\"cpu_cycles / duration_time\"}}}");
		rig_run(60);
		rig_measure(200);
		assert_int_equal(rig_count("pmu_cgroup_metric_numerator_total cgroup=/a"),
				 rig_count("pmu_metric_numerator_total"));
		assert_int_equal(rig_count(EVENTS " cgroup=/a"), 4);
		assert_near(metric_of("/a", "ipc"), 0.5, 0.005);
		assert_near(metric_of("/b", "ipc"), 1.6, 0.016);
		assert_near(metric_of("/a", "llc_read_mpki"), 20, 0.2);
		assert_near(metric_of("/b", "llc_read_mpki"), 1.5, 0.015);
		assert_near(metric_of("/a", "topdown_retiring_ratio"), 0.25, 0.005);
		assert_near(rig_rate("pmu_cgroup_metric_numerator_total cgroup=/a metric=hz") / HZ, 0.4,
			    0.004);
		rig_stop();
	}
}

static void test_each_kind_of_core_has_its_own_series(void **state)
{
	(void)state;
	boot("big-little", 4, "/*");
	SET_CGROUPS(0.01, { "/a", "1-3", 0.5, .busy = &fast });
	rig_start(NULL);
	rig_measure(30);
	assert_near(rig_rate(EVENTS " core=cortex-a55 event=cpu_cycles") / HZ, 0.5, 0.005);
	assert_near(rig_rate(EVENTS " core=cortex-a76 event=cpu_cycles") / HZ, 1, 0.005);
	rig_stop();

	boot("armv7", 1, "/*");
	SET_CGROUPS(0.01, { "/a", "0", 0.5, .busy = &fast });
	rig_start(NULL);
	rig_measure(30);
	assert_near(rig_rate(EVENTS " event=l2d_cache_refill") / HZ, 0.5 * 1.6 * 0.004, 0.00005);
	rig_stop();
}

/* Every scrape of the rig checks that no total fell. */
static void test_totals_outlast_reloads_pauses_and_hotplug(void **state)
{
	(void)state;
	boot("v2", 4, "/*");
	start_three();
	assert_int_equal(rig_reload("{\"version\": 1, \"events\": {\"cpu_cycles\": {\"code\": 17}}}"), 0);
	rig_measure(5);
	assert_int_equal(rig_count(EVENTS " cgroup=/a"), 2);
	assert_int_equal(rig_reload(NULL), 0);
	rig_measure(5);
	sampler_set_paused(rig.sampler, true);
	rig_measure(5);
	assert_int_equal(rig_count(EVENTS), 0);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, 0);
	sampler_set_paused(rig.sampler, false);
	sim_set_online(1, false);
	rig_run(10);
	rig_measure(30);
	expect_work("/b", 0.6, &fast, 0.01);
	sim_set_online(1, true);
	rig_run(10);
	rig_measure(30);
	expect_work("/b", 1.2, &fast, 0.01);
	rig_stop();
}

static void test_a_cpu_whose_ring_cannot_be_mapped_is_tried_again(void **state)
{
	(void)state;
	boot("v2", 4, "/*");
	sim_fail(SIM_CALL_MAP, 1, 1, EPERM);
	start_three();
	assert_near(rig_value("pmu_cgroup_cpus"), 3, 0);
	assert_near(rig_value("pmu_cpus"), 4, 0);
	rig_run(45);
	rig_measure(30);
	expect_work("/b", 1.2, &fast, 0.01);
	rig_stop();
}

static void test_a_host_that_cannot_do_it_says_why_and_serves_the_rest(void **state)
{
	static const struct {
		const char *file, *text, *why;
	} cases[] = {
		{ NULL, NULL, "cannot sample cgroup switches" },
		{ "sys/fs/cgroup/cgroup.controllers", NULL, "not mounted" },
		{ "sys/fs/cgroup/cgroup.type", "domain", "container's own" },
		{ "proc/cgroups", "#subsys_name\nperf_event\t4\t1\t1", "cgroup v1" },
		{ "proc/cgroups", "#subsys_name\nperf_event\t0\t1\t0", "disabled" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *fix;

		boot("v2", 2, "/*");
		SET_CGROUPS(1, { .path = "/a" });
		sim_write_file("proc/cgroups", "#subsys_name\nperf_event\t0\t9\t1");
		assert_int_equal(cgroup_check_support(&rig.host, &rig.error, &fix), 0);
		if (!cases[i].file)
			sim_refuse_cgroup_switches();
		else if (cases[i].text)
			sim_write_file(cases[i].file, "%s", cases[i].text);
		else
			sim_remove(cases[i].file);
		assert_int_equal(cgroup_check_support(&rig.host, &rig.error, &fix), -EOPNOTSUPP);
		assert_non_null(strstr(rig.error.message, cases[i].why));
		rig_start(NULL);
		assert_near(rig_value("pmu_cgroups_available"), 0, 0);
		assert_int_equal(rig_count("pmu_cgroup_*"), 0);
		assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
		rig_stop();
	}
}

static void expect_counting_within_a_minute(void)
{
	assert_near(rig_value("pmu_cgroups_available"), 0, 0);
	rig_run(70);
	rig_measure(30);
	assert_near(rig_value("pmu_cgroups_available"), 1, 0);
	expect_work("/b", 1.2, &fast, 0.01);
	assert_int_equal(rig_check_gauges(), N_TRUE_METRICS);
	rig_stop();
}

/* Reading every switch would take 24% of a CPU. */
static void test_trapped_counters_keep_to_the_budget(void **state)
{
	(void)state;
	for (int percent = 1; percent <= 2; percent++) {
		boot("cobalt", 1, "/*");
		rig.options.slice_ns = SLICE_AUTO;
		rig.cgroup_options.cpu_budget = percent / 100.0;
		SET_CGROUPS(4 / 20000.0, { "/a", "0", 0.1, .busy = &slow }, { "/b", "0", 0.2, .busy = &fast },
			    { "/c", "0", 0.5, .busy = &slow });
		rig_try_start(NULL);
		rig_run(3);

		int64_t before_ns = sim_stats(SIM_ALL_CPUS).sampling_ns;

		rig_measure(10);

		double cost = ns_to_seconds(sim_stats(SIM_ALL_CPUS).sampling_ns - before_ns) / rig.seconds;

		assert_true(cost > 0.005 * percent && cost <= 0.01 * percent);
		expect_work("/a", 0.1, &slow, 0.03);
		expect_work("/b", 0.2, &fast, 0.03);
		expect_work("/c", 0.5, &slow, 0.03);
		assert_near(rig_rate("pmu_exporter_cgroup_extrapolated_seconds_total"), 1 - percent / 24.0,
			    0.02);
		rig_stop();
	}
}

static void test_a_tree_that_is_mounted_later_is_found(void **state)
{
	(void)state;
	boot("v2", 2, "/*");
	rig_start(NULL);

	uint64_t opens = sim_stats(SIM_ALL_CPUS).opens;

	rig_measure(200);
	assert_in_range(sim_stats(SIM_ALL_CPUS).opens - opens, 0, 4); /* one trial a minute */
	SET_CGROUPS(0.01, { "/b", "0-1", 0.6, .busy = &fast });
	expect_counting_within_a_minute();
}

/* Returns the old limit. */
static rlim_t limit_open_files(rlim_t count)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, limit.rlim_max }), 0);
	return limit.rlim_cur;
}

/* Its samples would name cgroups of another tree. */
static void test_a_failed_read_at_the_start_hides_no_v1_controller(void **state)
{
	(void)state;
	boot("v2", 2, "/*");
	SET_CGROUPS(0.01, { "/b", "0-1", 0.6, .busy = &fast });
	sim_write_file("proc/cgroups", "#subsys_name\nperf_event\t4\t1\t1");

	rlim_t limit = limit_open_files(0);
	struct cgroup_monitor *monitor = cgroup_monitor_new(&rig.host, &rig.cgroup_options);

	limit_open_files(limit);
	sim_advance(60 * NS_PER_SECOND);
	assert_false(cgroup_monitor_can_count(monitor));
	sim_write_file("proc/cgroups", "#subsys_name\nperf_event\t0\t1\t1");
	sim_advance(60 * NS_PER_SECOND);
	assert_true(cgroup_monitor_can_count(monitor));
	cgroup_monitor_free(monitor);
	rig_stop();
}

static void test_a_failed_read_does_not_wake_a_dormant_tree(void **state)
{
	(void)state;
	boot("v2", 2, "/*");
	SET_CGROUPS(1, { .path = "/b" });
	sim_write_file("sys/fs/cgroup/cgroup.subtree_control", "%s", "");
	rig_start(NULL);

	rlim_t limit = limit_open_files(0);

	rig_measure(15);
	limit_open_files(limit);
	rig_measure(15);
	assert_int_equal(rig_count(EVENTS), 0);
	sim_write_file("sys/fs/cgroup/cgroup.subtree_control", "pids");
	SET_CGROUPS(0.01, { "/b", "0-1", 0.6, .busy = &fast });
	expect_counting_within_a_minute();
}

/* Each child is made on a CPU that is not counted, so its first counts wait for a walk. */
static void test_a_rate_adds_up_over_children(void **state)
{
	static struct cpulist second;

	(void)state;
	cpulist_add(&second, 1);
	boot("v2", 2, "/*");
	rig.options.cpus = &second;
	rig.options.slice_ns = 100 * NS_PER_MS;
	rig.cgroup_options.has_metrics = true;
	SET_CGROUPS(1, { .path = "/a" });
	rig_start("{\"version\": 1, \"extends\": \"auto\", \"metrics\": {\"hz\": {\"formula\": "
		  "\"cpu_cycles / duration_time\"}}}");
	sim_set_current_cpu(0);

	struct sim_cgroup children[40];
	char paths[ARRAY_SIZE(children)][16];

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		snprintf(paths[i], sizeof(paths[i]), "/a/%zu", i);
		children[i] = (struct sim_cgroup){ paths[i], "1", 0.5, .busy = &fast };
		sim_set_cgroups(children, i + 1, 0.01);
		rig_run(0.25);
		children[i].cpus = NULL;
	}
	rig_run(1);
	rig_scrape();
	assert_int_equal(rig_count("pmu_cgroup_metric_denominator_total metric=hz"), 0);
	assert_near(rig_rate("pmu_cgroup_metric_numerator_total cgroup=/a metric=hz") / HZ, 0.5, 0.01);
	rig_stop();
}

static void test_totals_keep_pace_while_the_slices_lengthen(void **state)
{
	(void)state;
	boot("v2", 1, "/*");
	SET_CGROUPS(1, { "/a", "0", 1, .busy = &slow });
	rig_start(NULL);
	sim_set_call_cost(SIM_CALL_ANY, 8 * NS_PER_MS);
	rig_measure(200);
	assert_true(rig_value("pmu_exporter_slice_seconds") > 20);
	expect_work("/a", 1, &slow, 0.01);
	rig_stop();
}

static void test_all_totals_cover_the_time_that_the_daemon_was_stopped(void **state)
{
	(void)state;
	boot("v2", 1, "/*");
	SET_CGROUPS(1, { "/a", "0", 1, .busy = &slow });
	rig_start(NULL);
	sim_advance(60 * NS_PER_SECOND);
	rig_run(10);
	rig_scrape();
	expect_work("/a", 1, &slow, 0.01);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_cgroup_gets_its_own_work_in_every_minute),
		cmocka_unit_test(test_all_totals_cover_the_time_that_the_daemon_was_stopped),
		cmocka_unit_test(test_bursty_work_has_no_bias),
		cmocka_unit_test(test_the_deepest_match_is_charged_with_its_descendants),
		cmocka_unit_test(test_a_new_cgroup_loses_none_of_its_first_counts),
		cmocka_unit_test(test_a_match_that_no_walk_reaches_is_reported),
		cmocka_unit_test(test_what_is_over_the_limit_is_counted_together),
		cmocka_unit_test(test_lost_samples_are_counted_and_charged_to_nobody),
		cmocka_unit_test(test_a_competitor_moves_no_count_to_another_cgroup),
		cmocka_unit_test(test_detail_adds_every_metric),
		cmocka_unit_test(test_each_kind_of_core_has_its_own_series),
		cmocka_unit_test(test_totals_outlast_reloads_pauses_and_hotplug),
		cmocka_unit_test(test_a_cpu_whose_ring_cannot_be_mapped_is_tried_again),
		cmocka_unit_test(test_a_host_that_cannot_do_it_says_why_and_serves_the_rest),
		cmocka_unit_test(test_a_tree_that_is_mounted_later_is_found),
		cmocka_unit_test(test_trapped_counters_keep_to_the_budget),
		cmocka_unit_test(test_a_failed_read_at_the_start_hides_no_v1_controller),
		cmocka_unit_test(test_a_failed_read_does_not_wake_a_dormant_tree),
		cmocka_unit_test(test_a_rate_adds_up_over_children),
		cmocka_unit_test(test_totals_keep_pace_while_the_slices_lengthen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
