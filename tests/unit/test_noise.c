/*
 * How often `compare` is wrong about recordings of a minute on four simulated CPUs, through the real
 * collector and file. PAIRS sets their number, and DRIFT the size of the drift in percent.
 */
#include "unit.h"

#include <stdio.h>

#include "base/file.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/random.h"
#include "rig.h"
#include "run/compare.h"
#include "run/recording.h"

enum { CPUS = 4, SECONDS = 60, STEPS_A_SECOND = 5, DRIFT_SECONDS = 20 };

static uint64_t seed = 1;

static double setting(const char *name, double usual)
{
	return getenv(name) ? strtod(getenv(name), NULL) : usual;
}

static double gaussian(void)
{
	return sqrt(-2 * log(1 - random_fraction(&seed))) * cos(2 * M_PI * random_fraction(&seed));
}

static struct exposition *scrape_now(void)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	struct exposition *scrape = NULL;

	collector_refresh(rig.collector, perf_now_ns());
	collector_expose(rig.collector, &(struct expose){ .out = &text });
	assert_int_equal(exposition_parse(text.data, text.length, &scrape, NULL), 0);
	return scrape;
}

/* Each CPU has bursts of about a second, with four times the load, a lower IPC and more misses. All drift
 * together. */
static void work_for_a_step(double slowdown, bool bursts[CPUS], double *drift)
{
	double kept = exp(-1.0 / STEPS_A_SECOND / DRIFT_SECONDS);

	*drift = kept * *drift + sqrt(1 - kept * kept) * gaussian();
	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct sim_workload work = { .busy = sim_typical_profile() };
		double factor = slowdown * (1 + *drift * setting("DRIFT", 1) / 100);

		bursts[cpu] ^= random_fraction(&seed) < 1.0 / STEPS_A_SECOND;
		work.busy.ghz /= bursts[cpu] ? 1 : 4;
		work.busy.ipc /= factor * (bursts[cpu] ? 1.25 : 1);
		work.busy.l2_mpki *= factor * (bursts[cpu] ? 2 : 1);
		sim_set_workload(cpu, &work);
	}
	rig_run(1.0 / STEPS_A_SECOND);
}

static struct run *record(double slowdown)
{
	CLEANUP(freep) char *path = xasprintf("%s/run.pmu", rig.host.sysfs);
	CLEANUP(recorder_freep) struct recorder *recorder = NULL;
	struct run *run = run_new(path, &(struct run_choice){ 0 });
	double drift = gaussian();
	bool bursts[CPUS];

	for (int cpu = 0; cpu < CPUS; cpu++)
		bursts[cpu] = random_fraction(&seed) < 0.5;
	for (int step = 0; step < 2 * STEPS_A_SECOND; step++)
		work_for_a_step(slowdown, bursts, &drift);
	assert_int_equal(
		recorder_start(path, false, &(struct recording_head){ 0 }, scrape_now(), &recorder, NULL), 0);
	for (int second = 1; second <= SECONDS; second++) {
		for (int step = 0; step < STEPS_A_SECOND; step++)
			work_for_a_step(slowdown, bursts, &drift);
		assert_int_equal(recorder_add(recorder, scrape_now(), second, NULL), 0);
	}

	CLEANUP(fclosep) FILE *stream = fopen(path, "re");

	assert_int_equal(recording_read(stream, run, NULL), 0);
	return run;
}

static bool has_verdict(const json_t *entry, const char *verdict)
{
	return text_equal(json_text_at(entry, "verdict"), verdict);
}

static void test_equal_runs_seldom_differ_and_a_change_is_found(void **state)
{
	static const char *const moving[] = { "ipc", "l2_mpki", "cpu_cycles", "inst_retired",
					      "l2d_cache_refill" };
	double pairs = setting("PAIRS", 40), n_found = 0, n_wrong[ARRAY_SIZE(moving)] = { 0 }, all_wrong = 0;

	size_t n_moving = ARRAY_SIZE(moving);

	(void)state;
	rig_boot("v2", CPUS);
	rig.options.slice_ns = SLICE_AUTO;
	rig_start(NULL);
	for (int pair = 0; pair < (int)pairs; pair++) {
		CLEANUP(run_freep) struct run *a = record(1);
		CLEANUP(run_freep) struct run *b = record(1);
		CLEANUP(run_freep) struct run *slower = record(1 / 0.95);
		json_auto_t *equal = runs_compare(a, b, DEFAULT_MARGIN),
			    *changed = runs_compare(a, slower, DEFAULT_MARGIN);

		for (size_t i = 0; i < ARRAY_SIZE(moving); i++) {
			const json_t *entry = json_object_get(
				json_object_get(equal, i < 2 ? "metrics" : "events"), moving[i]);

			assert_non_null(entry);
			n_wrong[i] += has_verdict(entry, "higher") || has_verdict(entry, "lower");
		}
		n_found += has_verdict(json_object_get(json_object_get(changed, "metrics"), "ipc"), "lower");
	}
	for (size_t i = 0; i < ARRAY_SIZE(moving); i++) {
		print_message("%s differs in %.1f%% of equal pairs\n", moving[i], 100 * n_wrong[i] / pairs);
		all_wrong += n_wrong[i];
	}
	print_message("a fall of 5%% in IPC is found in %.1f%%\n", 100 * n_found / pairs);
	assert_true(all_wrong <= 0.05 * pairs * (double)n_moving);
	/* A few pairs may fall two standard errors short of nine in ten. */
	assert_true(n_found >= 0.9 * pairs - (pairs < 1000 ? 2 * sqrt(0.9 * 0.1 * pairs) : 0));
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_equal_runs_seldom_differ_and_a_change_is_found) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
