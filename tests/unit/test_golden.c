/*
 * Whole scrapes of simulated hosts, held against tests/fixtures/golden/. Counters are kept as their rate over
 * an hour. GOLDEN=write writes the files anew.
 */
#include "unit.h"

#include "base/file.h"
#include "base/mem.h"
#include "rig.h"
#include "sim/cgroups.h"
#include "sim/spe.h"
#include "sim/uncore.h"

#define TOLERANCE 0.01
#define OWN_METRICS                                                                                          \
	"{\"version\": 1, \"extends\": \"auto\", \"metrics\": {"                                             \
	"\"reach\": {\"formula\": \"l2d_cache_refill / l1d_cache_refill\"},"                                 \
	"\"bytes\": {\"formula\": \"64 * ll_cache_miss_rd / duration_time\"}}}"

static struct sim_profile slow;

static void boot(const char *preset, int cpus)
{
	rig_boot(preset, cpus);
	slow = sim_typical_profile();
	slow.ghz = 1.5;
	slow.ipc = 0.5;
	slow.backend_stall = 0.7;
	slow.l2_mpki = 9;
	slow.llc_read_mpki = 6;
	sim_set_workload(0, &(struct sim_workload){ .busy = slow });
}

static bool has_suffix(const char *series, const char *suffix)
{
	size_t length = strcspn(series, "{");

	return length >= strlen(suffix) &&
	       strncmp(series + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static void turn_counters_into_rates(void)
{
	assert_int_equal(rig.now.count, rig.before.count);
	for (size_t i = 0; i < rig.now.count; i++) {
		struct scraped_series *series = &rig.now.series[i];

		if (has_suffix(series->name, "_total") || has_suffix(series->name, "_bucket") ||
		    has_suffix(series->name, "_sum") || has_suffix(series->name, "_count"))
			series->value = (series->value - rig.before.series[i].value) / rig.seconds;
		/* These depend on how long our own calls take, on how /config is spelt, or on this machine.
		 */
		if (strstr(series->name, "_switch_seconds_") || strstr(series->name, "_unattributed_") ||
		    strstr(series->name, "_variance_") || strstr(series->name, "_margin{") ||
		    strstr(series->name, "_spe_cpu_seconds_") ||
		    text_after(series->name, "pmu_config_info") ||
		    text_after(series->name, "pmu_kernel_info")) {
			series->name[strcspn(series->name, strstr(series->name, "_info") ? "{" : "")] = '\0';
			series->value = 0;
		}
	}
}

static void check(const char *name, const char *config)
{
	CLEANUP(freep) char *path = xasprintf("tests/fixtures/golden/%s.prom", name);
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(scrape_release) struct scrape golden = { 0 };

	rig_start(config);
	rig_run(60);
	rig_measure(3600);
	turn_counters_into_rates();
	if (getenv("GOLDEN")) {
		for (size_t i = 0; i < rig.now.count; i++)
			buf_printf(&text, "%s %.4g\n", rig.now.series[i].name, rig.now.series[i].value);
		assert_int_equal(file_write(path, text.data, text.length, NULL), 0);
	}
	assert_int_equal(file_read(path, 1 << 20, &text, NULL), 0);
	scrape_parse(&golden, buf_text(&text));
	for (size_t i = 0; i < MIN(golden.count, rig.now.count); i++) {
		const struct scraped_series *want = &golden.series[i], *got = &rig.now.series[i];

		assert_string_equal(got->name, want->name);
		if (!(fabs(got->value - want->value) <= TOLERANCE * fabs(want->value) + 1e-6))
			fail_msg("%s is %g, not %g", got->name, got->value, want->value);
	}
	assert_int_equal(rig.now.count, golden.count);
	rig_stop();
}

static void test_neoverse_v2(void **state)
{
	(void)state;
	boot("v2", 2);
	rig.options.per_cpu = PER_CPU_ALL;
	check("v2", OWN_METRICS);
}

static void test_big_little(void **state)
{
	(void)state;
	boot("big-little", 4);
	check("big-little", NULL);
}

static void test_a_guest_with_two_counters(void **state)
{
	(void)state;
	boot("guest", 2);
	check("guest", OWN_METRICS);
}

static void test_cgroups(void **state)
{
	struct sim_profile typical = sim_typical_profile();

	(void)state;
	boot("v2", 2);
	rig_add_cgroups("/*");
	rig.cgroup_options.has_metrics = true;
	sim_set_cgroups((struct sim_cgroup[]){ { "/a.service", "0-1", 0.2, .busy = &slow },
					       { "/b", "0", 0.6, .busy = &typical } },
			2, 0.03);
	check("cgroups", OWN_METRICS);
}

static void test_uncore(void **state)
{
	(void)state;
	boot("v2", 2);
	rig.options.uncore = true;
	sim_uncore_add("cmn-700", 1);
	sim_uncore_add("dsu", 1);
	sim_uncore_add("imx8mp", 1);
	check("uncore", NULL);
}

static void test_spe(void **state)
{
	(void)state;
	boot("n1", 2);
	rig.has_spe = true;
	sim_add_spe(&(struct sim_spe){
		.min_interval = 1024,
		.operations_per_second = 2e7,
		.n_operations = 2,
		.operations = { { .type = 0x100,
				  .total = 300,
				  .issue = 20,
				  .translation = 40,
				  .events = 0x62a,
				  .source = 14 },
				{ .type = 0x200, .total = 5, .issue = 4, .events = 0x82 } } });
	check("spe", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_neoverse_v2),
		cmocka_unit_test(test_big_little),
		cmocka_unit_test(test_a_guest_with_two_counters),
		cmocka_unit_test(test_cgroups),
		cmocka_unit_test(test_uncore),
		cmocka_unit_test(test_spe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
