/* The daemon's SPE monitor on the simulated kernel. */
#include "unit.h"

#include "base/log.h"
#include "base/mem.h"
#include "sim/spe.h"
#include "spe/monitor.h"

enum { DRAM_LOAD, L1_LOAD, STORE, BRANCH };

static struct host host;
static struct spe_monitor *monitor;
static struct buf scrape;
static int64_t longest_tick_ns;

static struct sim_spe typical(void)
{
	return (struct sim_spe){
		.min_interval = 1024,
		.operations_per_second = 4e9,
		.n_operations = 4,
		.operations = {
			[DRAM_LOAD] = { .type = 0x100, .total = 300, .issue = 20, .translation = 40, .events = 0x62a, .source = 14 },
			[L1_LOAD] = { .type = 0x100, .total = 4, .issue = 1, .translation = 1, .events = 0x6 },
			[STORE] = { .type = 0x101, .total = 9, .issue = 3, .translation = 1, .events = 0x6 },
			[BRANCH] = { .type = 0x200, .total = 5, .issue = 4, .events = 0x82 },
		},
	};
}

/* A model of the cost that does not depend on this machine: 2 ns a byte, and 5 us a system call. */
static int64_t modelled_cpu_ns(void)
{
	static uint64_t tails[CPULIST_MAX], decoded;

	for (const struct sim_event *event = NULL; (event = sim_next_event(event)) != NULL;) {
		const struct perf_event_mmap_page *control = event->ring.address;
		uint64_t tail = control ? control->aux_tail : 0;

		decoded += tail > tails[event->cpu] ? tail - tails[event->cpu] : 0;
		tails[event->cpu] = tail;
	}
	return (int64_t)(2 * decoded + 5000 * sim_stats(SIM_ALL_CPUS).calls);
}

static void start(struct spe_options options)
{
	struct cpulist cpus;

	assert_true(cpulist_parse("0-255", &cpus));
	options.cpu_clock_ns = modelled_cpu_ns;
	monitor = spe_monitor_new(&host, &cpus, &options);
}

static void boot(int cpus, struct sim_spe spe, struct spe_options options)
{
	host = sim_boot_preset("n1", cpus);
	sim_add_spe(&spe);
	start(options);
}

static struct spe_options defaults(void)
{
	return (struct spe_options)SPE_OPTIONS_INIT;
}

static void run(double seconds)
{
	for (int64_t end_ns = perf_now_ns() + (int64_t)(seconds * 1e9); perf_now_ns() < end_ns;) {
		int64_t before_ns = modelled_cpu_ns();
		int64_t next_ns = spe_monitor_tick(monitor, perf_now_ns());
		int64_t tick_ns = modelled_cpu_ns() - before_ns;

		longest_tick_ns = MAX(longest_tick_ns, tick_ns);
		sim_advance_to(MIN(next_ns, end_ns));
	}
}

/* The CPUs fall idle, and what they hold is flushed. */
static void settle(void)
{
	sim_spe_set_rate(0);
	run(12);
}

/* NaN if the series is absent. */
static double value(const char *series)
{
	CLEANUP(freep) char *line = xasprintf("\npmu_spe_%s ", series);

	buf_clear(&scrape);
	spe_monitor_expose(monitor, &(struct expose){ .out = &scrape });

	const char *found = strstr(buf_text(&scrape), line);

	return found ? strtod(found + strlen(line), NULL) : NAN;
}

#define OF(name, labels) value(name "{pmu=\"arm_spe_0\"" labels "}")

static void assert_status(const char *part)
{
	buf_clear(&scrape);
	spe_monitor_describe(monitor, &scrape);
	if (!strstr(buf_text(&scrape), part))
		fail_msg("'%s' is not in '%s'", part, buf_text(&scrape));
}

static void assert_series_equal_what_was_written(void)
{
	struct sim_spe_truth truth = sim_spe_truth();
	double dram = (double)truth.weights[DRAM_LOAD], l1 = (double)truth.weights[L1_LOAD];

	assert_true(dram > 0);
	assert_near(OF("records_total", ""),
		    (double)(truth.records[0] + truth.records[1] + truth.records[2] + truth.records[3]), 0);
	assert_near(OF("loads_total", ",source=\"dram\""), dram, 0);
	assert_near(OF("load_latency_cycles_bucket", ",source=\"dram\",le=\"256.0\""), 0, 0);
	assert_near(OF("load_latency_cycles_bucket", ",source=\"dram\",le=\"384.0\""), dram, 0);
	assert_near(OF("load_latency_cycles_count", ",source=\"l1d\""), l1, 0);
	assert_near(OF("total_latency_cycles_bucket", ",operation=\"load\",le=\"4.0\""), l1, 0);
	assert_near(OF("total_latency_cycles_sum", ",operation=\"load\""), 300 * dram + 4 * l1, 0);
	assert_near(OF("issue_latency_cycles_sum", ",operation=\"store\""), 3 * (double)truth.weights[STORE],
		    0);
	assert_near(OF("translation_latency_cycles_sum", ",operation=\"load\""), 40 * dram + l1, 0);
	assert_near(OF("tlb_walks_total", ",operation=\"load\""), dram, 0);
	assert_near(OF("remote_accesses_total", ",operation=\"load\""), dram, 0);
	assert_near(OF("mispredicts_total", ",operation=\"branch\""), (double)truth.weights[BRANCH], 0);
	assert_near(OF("spans_total", ""), (double)truth.spans, 0);
	assert_near(OF("truncated_spans_total", ""), (double)truth.truncated, 0);
	assert_near(OF("collision_spans_total", ""), (double)truth.collided, 0);
}

static double operations(void)
{
	return OF("operations_total", ",operation=\"load\"") +
	       OF("operations_total", ",operation=\"store\"") +
	       OF("operations_total", ",operation=\"branch\"");
}

static void test_wrapping_and_padding_lose_nothing(void **state)
{
	(void)state;
	boot(4, typical(), defaults());
	run(60);
	settle();
	assert_true(sim_spe_truth().wraps > 40 && sim_spe_truth().padding_bytes > 0);
	assert_int_equal(sim_spe_truth().truncated, 0);
	assert_series_equal_what_was_written();
	assert_near(operations() / (4 * 60 * 4e9), 1, 0.001);
	assert_near(OF("skipped_bytes_total", ""), 0, 0);
}

static void test_large_pages_lose_nothing(void **state)
{
	struct sim_spe spe = typical();

	(void)state;
	host = sim_boot_preset("grace", 4);
	sim_add_spe(&spe);
	start(defaults());
	run(60);
	settle();
	assert_int_equal(sim_spe_truth().truncated, 0);
	assert_near(operations() / (4 * 60 * 4e9), 1, 0.001);
}

static void test_truncation_collisions_and_a_fault(void **state)
{
	struct spe_options options = defaults();
	struct sim_spe spe = typical();

	(void)state;
	options.period = 5000;
	spe.collide_every = 1001;
	spe.fault_after = 10000;
	boot(2, spe, options);
	assert_status("no CPU");
	run(0.1);
	assert_near(OF("period", ""), 4864, 0);
	run(20);
	settle();
	assert_true(sim_spe_truth().truncated > 4 && sim_spe_truth().collided > 4);
	assert_series_equal_what_was_written();
	assert_near(OF("skipped_bytes_total", ""), 2 * 10, 0);
}

static void test_a_quiet_cpu_is_flushed(void **state)
{
	struct sim_spe spe = typical();

	(void)state;
	spe.records = 3;
	boot(1, spe, defaults());
	run(6);
	assert_near(OF("records_total", ""), 3, 0);
}

static void test_hotplug_and_suspend(void **state)
{
	(void)state;
	boot(4, typical(), defaults());
	run(3);
	sim_set_online(2, false);
	run(1);
	assert_near(OF("cpus", ""), 3, 0);
	sim_set_online(2, true);
	run(1);
	assert_near(OF("cpus", ""), 4, 0);

	/* No list of online CPUs ever shows this. */
	sim_suspend();
	run(16);

	double before = operations();

	run(30);
	assert_near((operations() - before) / (4 * 30 * 4e9), 1, 0.02);
	settle();
	assert_series_equal_what_was_written();
}

static void test_a_flood_stays_inside_the_budget(void **state)
{
	struct spe_options options = defaults();

	(void)state;
	options.period = 0;
	boot(192, typical(), options);

	int64_t start_ns = modelled_cpu_ns();

	run(30);

	/* The account starts with five seconds' worth. */
	assert_true((double)(modelled_cpu_ns() - start_ns) <= 0.01 * 35e9 + 2e6);

	uint64_t truncated = sim_spe_truth().truncated;
	double before = operations(), seconds_before = value("cpu_seconds_total");

	start_ns = modelled_cpu_ns();
	run(30);

	double share = (double)(modelled_cpu_ns() - start_ns) / 30e9;

	print_message("192 CPUs: period %.0f, %.2f%% of a core, %.4f of the operations, %zu KiB locked\n",
		      OF("period", ""), 100 * share, (operations() - before) / (192 * 30 * 4e9),
		      sim_spe_truth().most_locked_bytes / 1024);
	assert_true(share > 0.001 && share <= 0.01);
	assert_near(value("cpu_seconds_total") - seconds_before, 30 * share, 1e-6);
	assert_int_equal(sim_spe_truth().truncated, truncated);
	assert_near((operations() - before) / (192 * 30 * 4e9), 1, 0.1);
	assert_true(sim_spe_truth().most_locked_bytes <= 64 << 20);
	assert_true(longest_tick_ns < 2 * NS_PER_MS);
	settle();
	assert_series_equal_what_was_written();
}

static void test_the_period_comes_back_down(void **state)
{
	struct sim_spe spe = typical();

	(void)state;
	spe.operations_per_second = 1e11;
	boot(2, spe, defaults());
	run(5);
	assert_true(OF("period", "") > 1 << 23);
	sim_spe_set_rate(1e8);
	run(60);
	assert_near(OF("period", ""), 1 << 21, 0);
}

static void test_filters(void **state)
{
	struct spe_options options = defaults();

	(void)state;
	options.filter = (struct spe_filter){ .loads = true, .events = "retired", .min_latency = 5 };
	boot(1, typical(), options);
	run(10);
	settle();
	assert_near(operations() / 4e10, 0.25, 0.001);
	assert_near(OF("loads_total", ",source=\"dram\""), operations(), 0);
}

static void test_pause_and_another_user(void **state)
{
	(void)state;
	boot(2, typical(), defaults());
	run(2);
	spe_monitor_set_paused(monitor, true);
	run(2);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors + sim_stats(SIM_ALL_CPUS).mappings, 0);
	assert_true(isnan(operations()));
	assert_status("paused");
	sim_spe_set_busy(true);
	spe_monitor_set_paused(monitor, false);
	run(2);
	assert_status("one user at a time");
	sim_spe_set_busy(false);
	run(12);
	assert_status("on 2 CPUs");
	settle();
	assert_series_equal_what_was_written();
}

static void test_too_little_locked_memory(void **state)
{
	struct sim_spe spe = typical();

	(void)state;
	spe.locked_kib = 270;
	boot(2, spe, defaults());
	run(2);
	assert_near(OF("cpus", ""), 1, 0);
	assert_status("perf_event_mlock_kb");
}

static void test_any_failed_call_is_survived(void **state)
{
	(void)state;
	for (uint64_t skip = 0; skip < 12; skip++) {
		struct spe_options options = defaults();

		options.period = 1 << 18;
		boot(1, typical(), options);
		sim_fail(SIM_CALL_ANY, skip, 1, EIO);
		run(25);

		double before = operations();

		run(10);
		assert_near((operations() - before) / 4e10, 1, 0.1);
		spe_monitor_free(TAKE_PTR(monitor));
		assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors + sim_stats(SIM_ALL_CPUS).mappings, 0);
	}
}

static void test_two_pmus_that_appear_later(void **state)
{
	struct sim_spe first = typical(), second = typical();

	(void)state;
	host = sim_boot_preset("n1", 4);
	start(defaults());
	assert_near(value("available"), 0, 0);
	first.cpus = "0";
	second.cpus = "2-3";
	sim_add_spe(&first);
	sim_add_spe(&second);
	run(62);
	assert_near(value("available"), 1, 0);
	assert_near(OF("cpus", ""), 1, 0);
	assert_near(value("cpus{pmu=\"arm_spe_1\"}"), 2, 0);
}

static void test_why_there_is_none(void **state)
{
	static const struct {
		const char *preset, *path, *text, *want;
	} steps[] = {
		{ "x86", NULL, NULL, "Arm cores" },
		{ "qemu", NULL, NULL, "virtual machine" },
		{ "n1", NULL, NULL, "modprobe" },
		{ NULL, "sys/bus/platform/drivers/arm_spe_pmu/uevent", "", "does not describe" },
		{ NULL, "sys/bus/platform/devices/spe/modalias",
		  "of:NspeCarm,statistical-profiling-extension-v1", "dmesg" },
		{ NULL, "proc/cmdline", "quiet kpti=off", "firmware keeps" },
		{ NULL, "sys/devices/system/cpu/vulnerabilities/meltdown", "Mitigation: PTI",
		  "page-table isolation" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (steps[i].preset)
			host = sim_boot_preset(steps[i].preset, 2);
		else
			sim_write_file(steps[i].path, "%s", steps[i].text);
		start(defaults());
		assert_status(steps[i].want);
		spe_monitor_free(TAKE_PTR(monitor));
	}
}

static void test_budgets(void **state)
{
	static const char *const refused[] = { "", "%", "1", "0", "-1%", "101%", "nan", "0.001%", "1%%" };
	double budget;

	(void)state;
	assert_true(parse_share(" 0.5 % ", &budget));
	assert_near(budget, 0.005, 1e-12);
	assert_true(parse_share("0.02", &budget));
	assert_near(budget, 0.02, 1e-12);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_false(parse_share(refused[i], &budget));
}

static int clean_up(void **state)
{
	(void)state;
	spe_monitor_free(TAKE_PTR(monitor));
	buf_release(&scrape);
	longest_tick_ns = 0;
	sim_shutdown();
	return 0;
}

#define TEST(function) cmocka_unit_test_teardown(function, clean_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_wrapping_and_padding_lose_nothing),
		TEST(test_large_pages_lose_nothing),
		TEST(test_truncation_collisions_and_a_fault),
		TEST(test_a_quiet_cpu_is_flushed),
		TEST(test_hotplug_and_suspend),
		TEST(test_a_flood_stays_inside_the_budget),
		TEST(test_the_period_comes_back_down),
		TEST(test_filters),
		TEST(test_pause_and_another_user),
		TEST(test_too_little_locked_memory),
		TEST(test_any_failed_call_is_survived),
		TEST(test_two_pmus_that_appear_later),
		TEST(test_why_there_is_none),
		TEST(test_budgets),
	};

	log_configure(LOG_LEVEL_ERROR, LOG_FORMAT_PLAIN, false);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
