/* The sampler under failing calls and a month of abuse: no leak, and no wrong number. */
#include "unit.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "rig.h"
#include "sim/cgroups.h"

#define EXTRA_METRIC                                                                                         \
	"{\"version\": 1, \"extends\": \"auto\","                                                            \
	" \"metrics\": {\"mine\": {\"formula\": \"l2d_cache_wb / l2d_cache\"}}}"

static size_t n_allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SOAK_DAYS = 6 }; /* each is eight times slower here */

size_t __sanitizer_get_current_allocated_bytes(void);
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);

void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
	n_allocations++;
}

static size_t heap_bytes(void)
{
	return __sanitizer_get_current_allocated_bytes();
}
#else
enum { SOAK_DAYS = 30 };

/* These replace libc's, so that its own allocations (fopen, opendir) are seen too. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

void *malloc(size_t size)
{
	n_allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	n_allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	n_allocations++;
	return __libc_realloc(ptr, size);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}
#endif

/* "/stays" has half of CPU 0. `count` others, numbered from `first`, share a quarter of it. */
static void set_cgroups(unsigned first, unsigned count, double period_seconds)
{
	CLEANUP(strings_release) struct strings paths = { 0 };
	CLEANUP(freep) struct sim_cgroup *cgroups = xcalloc(count + 1, sizeof(*cgroups));

	cgroups[count] = (struct sim_cgroup){ "/stays", "0", 0.5, .busy = NULL };
	for (unsigned i = 0; i < count; i++) {
		strings_addf(&paths, "/%u.scope/child", first + i);
		cgroups[i] = (struct sim_cgroup){ paths.items[i], "0", 0.25 / count, .busy = NULL };
	}
	sim_set_cgroups(cgroups, count + 1, period_seconds);
}

static void test_a_slice_allocates_nothing(void **state)
{
	static const char *const presets[] = { "v2", "guest", "big-little", "no-pmu" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		n_allocations = 0;
		rig_boot(presets[i], 4);
		rig.options.per_cpu = PER_CPU_ALL;
		sim_set_online(3, false);
		set_cgroups(0, 3, 0.1);
		rig_add_cgroups("/*");
		rig.cgroup_options.has_metrics = true;
		rig_start(NULL);
		assert_true(n_allocations > 0);
		n_allocations = 0;
		rig_run(300);
		sampler_refresh(rig.sampler, perf_now_ns());
		if (n_allocations > 0)
			fail_msg("%s: %zu allocations in five minutes", presets[i], n_allocations);
		rig_stop();
	}
}

enum { PODS = 250, PODS_CPUS = 8 };

/* Pods `first` and up, each with a pause container. Those with a number of over `named` have no link yet. */
static void set_pods(unsigned first, unsigned named)
{
	CLEANUP(strings_release) struct strings texts = { 0 };
	static struct sim_cgroup cgroups[2 * PODS];
	static struct sim_profile profiles[PODS];

	for (size_t i = 0; i < PODS; i++) {
		unsigned pod = first + (unsigned)i;

		strings_addf(&texts, "/kubepods/pod%08x-0000-4000-8000-000000000000/%063xa", pod, pod);
		strings_addf(&texts, "/kubepods/pod%08x-0000-4000-8000-000000000000/%063xf", pod, pod);
		strings_addf(&texts, "%u", pod % PODS_CPUS);
		strings_addf(&texts, "web-%u_team-%u_app-%063xa.log", pod, pod / 20, pod);

		char **own = texts.items + 4 * i;

		profiles[i] = sim_typical_profile();
		profiles[i].ipc = 0.5 + 0.1 * (pod % 17);
		cgroups[2 * i] = (struct sim_cgroup){ own[0], own[2], 0.01 + 0.005 * (pod % 5), &profiles[i],
						      pod <= named ? own[3] : NULL };
		cgroups[2 * i + 1] = (struct sim_cgroup){ .path = own[1] };
	}
	sim_set_cgroups(cgroups, ARRAY_SIZE(cgroups), 0.25);
}

static void test_pods_that_come_and_go_add_up_to_the_host_in_flat_memory(void **state)
{
	enum { SCRAPES = 4 * 30, REPLACED_BETWEEN_SCRAPES = 5, SETTLED = 4 * 24 };
	static const char *const events[] = { "cpu_cycles", "inst_retired", "stall_backend" };
	double sums[ARRAY_SIZE(events)] = { 0 };
	size_t settled_heap = 0;
	unsigned first = 0;

	(void)state;
	rig_boot("v2", PODS_CPUS);
	rig_use_kubernetes();
	set_pods(first, UINT_MAX);
	assert_int_equal(rig_try_start(NULL), 0);
	for (int scrape = 0; scrape < SCRAPES; scrape++) {
		rig_run(7);
		first += REPLACED_BETWEEN_SCRAPES;
		set_pods(first, first + PODS - 2);
		rig_run(8);
		rig_scrape();
		assert_int_equal(rig_count("pmu_cgroup_info container=app workload=web"), PODS - 1);
		assert_int_equal(rig_count("pmu_cgroup_info"), PODS - 1);
		for (size_t e = 0; e < ARRAY_SIZE(events); e++)
			sums[e] += scrape_growth(&rig.now, &rig.before, "pmu_cgroup_events_total event=%s",
						 events[e]);
		if (scrape == SETTLED)
			settled_heap = heap_bytes();
	}
	for (size_t e = 0; e < ARRAY_SIZE(events); e++)
		assert_near(sums[e] / rig_value("pmu_events_total event=%s", events[e]), 1, 0.005);
	assert_near((double)heap_bytes() / (double)settled_heap, 1, 0.01);
	rig_stop();
}

static void test_five_thousand_cgroups_leave_nothing_behind(void **state)
{
	size_t bytes[2], series[2];

	(void)state;
	rig_boot("v2", 2);
	rig_add_cgroups("/*");
	set_cgroups(0, 1, 0.5);
	rig_start(NULL);

	size_t descriptors = sim_stats(SIM_ALL_CPUS).descriptors;

	for (size_t is_after = 0; is_after < 2; is_after++) {
		for (unsigned first = 1; is_after && first <= 5000; first += 500) {
			set_cgroups(first, 500, 0.5);
			rig_run(2);
			rig_scrape();
			scrape_release(&rig.highest);
			assert_int_equal(rig_count("pmu_cgroup_info"), 500 + 1); /* with "other" */
			assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, descriptors);
		}
		set_cgroups(0, 1, 0.5);
		for (int i = 0; i < 3; i++)
			rig_measure(2);
		series[is_after] = rig.now.count;
		scrape_release(&rig.highest);
		bytes[is_after] = heap_bytes();
	}
	print_message("heap: %zu bytes before, %zu after\n", bytes[0], bytes[1]);
	assert_int_equal(series[1], series[0]);
	assert_in_range(bytes[1], 0, bytes[0] + 32768);
	rig_stop();
}

static const char *const watched[] = { "cpu_cycles", "inst_retired", "l2d_cache_refill", "op_spec",
				       "page_faults" };

/* For each watched event, how far the truth was ahead of the total when it was last served. */
static double leads[ARRAY_SIZE(watched)];

static void count_cgroups_too(double period_seconds)
{
	set_cgroups(0, 1, period_seconds);
	rig_add_cgroups("/*");
	rig.cgroup_options.max = 4;
}

/* The host's work is the same in every cgroup, so "/stays" can have had half of CPU 0's at most. */
static void check_cgroup(const char *event, double margin, double slack)
{
	double total = rig_value("pmu_cgroup_events_total cgroup=/stays event=%s", event);
	double growth = rig_increase("pmu_cgroup_events_total cgroup=/stays event=%s", event);
	double per_second = sim_truth(event, 0) / ns_to_seconds(perf_now_ns()) / 2;

	if (total > margin * sim_truth(event, 0) / 2 + slack * per_second ||
	    growth > (rig.seconds * margin + slack) * per_second)
		fail_msg("at %.1f s a cgroup's %s were invented: %g s in %g", ns_to_seconds(perf_now_ns()),
			 event, growth / per_second, rig.seconds);
}

/*
 * With steady work a total may fall behind the truth, and never passes it. It gains on it only where a first
 * turn makes up for the wait before it, which is at most two rotations.
 */
static void scrape_and_check(int cpus)
{
	static const double rates[] = { 2.5e9, 4e9, 16e6, 6.616e9, 1000 };

	rig_scrape();
	rig_check_gauges();
	for (int cpu = 0; cpu < cpus; cpu++)
		if (rig_count("pmu_cpu_l2_mpki cpu=%d", cpu) > 0)
			assert_near(rig_value("pmu_cpu_l2_mpki cpu=%d", cpu), 4, 0.04);

	double groups = fmax(rig_value("pmu_groups"), scrape_sum(&rig.before, "pmu_groups"));
	double slack_seconds = 2 * fmax(groups, 1) * ns_to_seconds(rig.options.slice_ns) * cpus;

	check_cgroup("cpu_cycles", 1.001, slack_seconds / cpus);
	check_cgroup("ll_cache_miss_rd", 1.05, slack_seconds / cpus); /* from one turn in five */
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		double lead = (sim_truth(watched[i], SIM_ALL_CPUS) -
			       rig_value("pmu_events_total event=%s", watched[i])) /
			      rates[i];

		if (lead < fmax(leads[i] - slack_seconds, -0.001))
			fail_msg("%g CPU-seconds of %s were invented, after %ju calls", leads[i] - lead,
				 watched[i], (uintmax_t)sim_stats(SIM_ALL_CPUS).calls);
		if (!isnan(lead))
			leads[i] = lead;
	}
}

static void expect_health(int cpus, double seconds)
{
	rig_measure(seconds);
	if (rig_check_gauges() != N_TRUE_METRICS ||
	    !(fabs(rig_rate("pmu_events_total event=l2d_cache_refill") / 16e6 - cpus) < 0.02) ||
	    !(fabs(rig_rate("pmu_events_total event=page_faults") / 1000 - cpus) < 0.02) ||
	    !(rig_value("pmu_groups core=neoverse-v2") <= 5))
		fail_msg("no recovery: %zu metrics in %g groups, refills of %g CPUs, faults of %g",
			 rig_check_gauges(), rig_value("pmu_groups core=neoverse-v2"),
			 rig_rate("pmu_events_total event=l2d_cache_refill") / 16e6,
			 rig_rate("pmu_events_total event=page_faults") / 1000);
	assert_near(rig_value("pmu_cgroup_cpus"), cpus, 0);
	assert_near(rig_rate("pmu_cgroup_events_total cgroup=/stays event=cpu_cycles") / 2.5e9, 0.5, 0.02);
}

static void run_and_check(double seconds)
{
	rig_run(seconds);
	scrape_and_check(2);
}

/* A short life with each kind of change in it. Returns false once the failure comes too late to be part of
 * it. */
static bool live_with_failure(uint64_t skip, uint64_t count, int code)
{
	rig_boot("v2", 2);
	count_cgroups_too(0.25);
	memset(leads, 0, sizeof(leads));
	sim_fail(SIM_CALL_ANY, skip, count, code);
	if (rig_try_start(NULL) < 0) {
		assert_true(strlen(rig.error.message) > 20);
		rig_stop();
		return true;
	}
	run_and_check(6);
	sim_set_online(1, false);
	run_and_check(2);
	sim_set_online(1, true);
	run_and_check(3);
	assert_true(rig_reload(NULL) == 0 || strlen(rig.error.message) > 20);
	run_and_check(2);
	sampler_set_paused(rig.sampler, true);
	run_and_check(1);
	sampler_set_paused(rig.sampler, false);
	run_and_check(2);

	bool has_failed = sim_stats(SIM_ALL_CPUS).injected_failures > 0;

	sim_fail(0, 0, 0, 0);
	run_and_check(80);
	expect_health(2, 10);
	rig_stop();
	return has_failed;
}

static uint64_t failing_call;

static int say_which_call(void **state)
{
	(void)state;
	print_message("the last call to fail was number %ju\n", (uintmax_t)failing_call);
	return 0;
}

static void test_each_call_fails_in_turn(void **state)
{
	static const int codes[] = { EIO, ENOMEM, EMFILE, ENODEV };

	(void)state;
	for (failing_call = 0; live_with_failure(failing_call, 1, codes[failing_call % ARRAY_SIZE(codes)]);)
		failing_call++;
	assert_true(failing_call > 200);
}

static void test_all_calls_fail_for_a_while(void **state)
{
	(void)state;
	for (failing_call = 0; live_with_failure(failing_call, SIM_FOREVER, EIO);)
		failing_call += 7;
	assert_true(failing_call > 200);
}

enum { SOAK_CPUS = 4, SLICE_SECONDS = 10 };

#define CGROUP_PERIOD_SECONDS 2.3

static unsigned n_cgroups_made;

static void abuse(uint64_t *random)
{
	int cpu = 1 + (int)(random_next(random) % (SOAK_CPUS - 1));
	unsigned amount = (unsigned)(random_next(random) % 7);

	unsigned action = (unsigned)(random_next(random) % 12);

	log_debug("at %.1f s: action %u, CPU %d, amount %u", ns_to_seconds(perf_now_ns()), action, cpu,
		  amount);
	switch (action) {
	case 0:
	case 1:
		sim_set_online(cpu, amount % 2);
		break;
	case 2:
		rig_reload(amount % 2 ? EXTRA_METRIC : NULL);
		break;
	case 3:
		assert_true(rig_reload("{\"version\": 1, \"metrics\": ") < 0);
		break;
	case 4:
		sim_set_pinned(amount % 2 ? cpu : SIM_ALL_CPUS, amount, amount > 4);
		break;
	case 5:
		sim_set_flexible(cpu, amount);
		break;
	case 6:
		sim_suspend();
		break;
	case 7:
		sim_advance(amount * 60 * NS_PER_SECOND);
		break;
	case 8:
		sampler_set_paused(rig.sampler, amount < 2);
		break;
	case 9:
	case 10:
		set_cgroups(1 + n_cgroups_made, amount, CGROUP_PERIOD_SECONDS);
		n_cgroups_made += amount;
		break;
	default:
		sim_fail(SIM_CALL_ANY, random_next(random) % 50, amount, EIO);
	}
}

static void calm_down(void)
{
	sim_fail(0, 0, 0, 0);
	sim_set_pinned(SIM_ALL_CPUS, 0, false);
	sim_set_flexible(SIM_ALL_CPUS, 0);
	for (int cpu = 0; cpu < SOAK_CPUS; cpu++)
		sim_set_online(cpu, true);
	sampler_set_paused(rig.sampler, false);
	set_cgroups(1 + n_cgroups_made++, 1, CGROUP_PERIOD_SECONDS);
	rig_run(60 * SLICE_SECONDS);
	expect_health(SOAK_CPUS, 30 * SLICE_SECONDS);
}

static void test_days_of_abuse(void **state)
{
	size_t descriptors = 0, bytes = 0;
	uint64_t random = 1;

	(void)state;
	if (getenv("SOAK_SEED"))
		assert_true(parse_u64(getenv("SOAK_SEED"), &random));
	rig_boot("v2", SOAK_CPUS);
	memset(leads, 0, sizeof(leads));
	rig.options.slice_ns = SLICE_SECONDS * NS_PER_SECOND;
	rig.options.per_cpu = PER_CPU_ALL;
	count_cgroups_too(CGROUP_PERIOD_SECONDS);
	rig_start(EXTRA_METRIC);
	for (int day = 1; day <= SOAK_DAYS; day++) {
		while (perf_now_ns() < day * 86400 * NS_PER_SECOND) {
			abuse(&random);

			/* Often too soon for the last change to have settled. */
			rig_run(pow(random_fraction(&random), 4) * 7200);
			scrape_and_check(SOAK_CPUS);
		}
		calm_down();
		assert_int_equal(rig_reload(NULL), 0);
		calm_down();
		if (day == 3) {
			descriptors = sim_stats(SIM_ALL_CPUS).descriptors;
			bytes = heap_bytes();
		}
		assert_true(day < 3 || sim_stats(SIM_ALL_CPUS).descriptors == descriptors);
	}
	print_message("heap: %zu bytes on day 3, %zu on day %d\n", bytes, heap_bytes(), SOAK_DAYS);
	assert_in_range(heap_bytes(), 0, bytes + 16384);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_slice_allocates_nothing),
		cmocka_unit_test(test_pods_that_come_and_go_add_up_to_the_host_in_flat_memory),
		cmocka_unit_test(test_five_thousand_cgroups_leave_nothing_behind),
		cmocka_unit_test_teardown(test_each_call_fails_in_turn, say_which_call),
		cmocka_unit_test_teardown(test_all_calls_fail_for_a_while, say_which_call),
		cmocka_unit_test(test_days_of_abuse),
	};

	if (getenv("SOAK_SEED"))
		cmocka_set_test_filter("test_days_*");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
