/* System PMUs on the simulated kernel. The expected values are the traffic that the simulation was given. */
#include "base/mem.h"
#include "host/uncore.h"
#include "rig.h"
#include "sim/uncore.h"
#include "unit.h"

#define READ "pmu_memory_read_bytes_total"
#define WRITTEN "pmu_memory_written_bytes_total"
#define TRANSFERRED "pmu_memory_transferred_bytes_total"

#define assert_within_1_percent(got, want) assert_near(got, want, (want)*0.01)

static const struct cpulist only_cpu_1 = { { 0x2 } };

/* `families` are between spaces. With two sockets, the second has CPUs 2 and 3. */
static void boot(const char *families, int sockets)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	rig_boot("n1", 4);
	rig.options.uncore = true;
	strings_split(&names, families, " ");
	for (size_t i = 0; i < names.count; i++)
		sim_uncore_add(names.items[i], sockets);
}

static void check_default_bandwidth(void)
{
	rig_measure(15);
	assert_within_1_percent(rig_rate(READ), 20e9);
	assert_within_1_percent(rig_rate(WRITTEN), 10e9);
}

static bool has_note(const char *words)
{
	const struct strings *notes = &rig.sampler->uncore_notes;

	for (size_t i = 0; i < notes->count; i++)
		if (strstr(notes->items[i], words))
			return true;
	return false;
}

enum bytes { NO_BYTES, BOTH_WAYS, IN_ONE };

static const struct family {
	const char *name, *first_pmu;
	size_t per_socket;
	enum bytes bytes;
	const char *ratio;
} families[] = {
	{ "cmn-600", "arm_cmn_0", 1, IN_ONE, "system_cache_hit_ratio" },
	{ "cmn-650", "arm_cmn_0", 1, IN_ONE, "system_cache_hit_ratio" },
	{ "cmn-700", "arm_cmn_0", 1, IN_ONE, "system_cache_hit_ratio" },
	{ "cmn-700-hns", "arm_cmn_0", 1, IN_ONE, "system_cache_hit_ratio" },
	{ "dsu", "arm_dsu_0", 2, NO_BYTES, "l3_hit_ratio" },
	{ "smmuv3", "smmuv3_pmcg_3bffe002", 3, NO_BYTES, "smmu_tlb_hit_ratio" },
	{ "dmc-620", "arm_dmc620_10008c000", 8, BOTH_WAYS, NULL },
	{ "ampere-mcu", "ampere_mcu_pmu_0", 8, BOTH_WAYS, NULL },
	{ "vera", "nvidia_ucf_pmu_0", 1, BOTH_WAYS, NULL },
	{ "grace", "nvidia_scf_pmu_0", 1, BOTH_WAYS, "system_cache_hit_ratio" },
	{ "yitian", "ali_drw_21000", 8, BOTH_WAYS, NULL },
	{ "hisi-ddr", "hisi_sccl1_ddrc0", 8, BOTH_WAYS, NULL },
	{ "hisi-ddr-v2", "hisi_sccl1_ddrc0_0", 8, BOTH_WAYS, NULL },
	{ "hisi-l3", "hisi_sccl1_l3c0", 16, NO_BYTES, "l3_hit_ratio" },
	{ "hisi-l3-v2", "hisi_sccl1_l3c0", 16, NO_BYTES, "l3_hit_ratio" },
	{ "imx8mm", "imx8_ddr0", 1, BOTH_WAYS, NULL },
	{ "imx8mq", "imx8_ddr0", 1, BOTH_WAYS, NULL },
	{ "imx8mn", "imx8_ddr0", 1, BOTH_WAYS, NULL },
	{ "imx8mp", "imx8_ddr0", 1, BOTH_WAYS, NULL },
};

static void expect(const struct family *family, const char *what, double got, double want)
{
	if (!(fabs(got - want) <= 0.01 * want))
		fail_msg("%s: %s is %g, not %g", family->name, what, got, want);
}

static void check_family(const struct family *family, size_t n_pmus, const struct sim_traffic *traffic)
{
	double read = traffic->read_bytes_per_second, written = traffic->written_bytes_per_second;
	double share = sim_uncore_share(family->first_pmu);
	const size_t series_per_pmu[] = { [NO_BYTES] = 0, [BOTH_WAYS] = 2, [IN_ONE] = 1 };

	sim_uncore_set_traffic(traffic);
	rig_run(10);
	rig_measure(15);
	assert_int_equal(rig_count("pmu_memory_*"), n_pmus * series_per_pmu[family->bytes]);
	if (family->bytes == BOTH_WAYS) {
		expect(family, "reading", rig_rate(READ), read);
		expect(family, "writing", rig_rate(WRITTEN), written);
		expect(family, "one PMU's reading", rig_rate(READ " pmu=%s", family->first_pmu),
		       share * read);
	} else if (family->bytes == IN_ONE) {
		expect(family, "the traffic", rig_rate(TRANSFERRED), read + written);
		expect(family, "one mesh's", rig_rate(TRANSFERRED " pmu=arm_cmn_0"),
		       share * (read + written));
	}
	if (!family->ratio)
		return;
	assert_int_equal(rig_count("pmu_%s", family->ratio), n_pmus);
	expect(family, "the gauge", rig_value("pmu_%s", family->ratio) / (double)n_pmus, traffic->hit_ratio);
	expect(family, "the ratio", rig_metric(family->ratio), traffic->hit_ratio);
	expect(family, "its weight", rig_rate("pmu_metric_denominator_total metric=%s", family->ratio),
	       SIM_LOOKUPS_PER_SECOND);
}

static void test_every_family_on_one_and_two_sockets(void **state)
{
	(void)state;
	for (size_t f = 0; f < ARRAY_SIZE(families); f++)
		for (int sockets = 1; sockets <= 2; sockets++) {
			size_t n_pmus = families[f].per_socket * (size_t)sockets;

			boot(families[f].name, sockets);
			rig_start(NULL);
			check_family(&families[f], n_pmus, &(struct sim_traffic){ 20e9, 10e9, 0.75 });
			check_family(&families[f], n_pmus, &(struct sim_traffic){ 3e8, 7e9, 0.2 });
			assert_int_equal(sim_uncore_stats().opens_off_cpumask, 0);
			assert_int_equal(sim_uncore_stats().refused_members, 0);
			assert_int_equal(rig.sampler->uncore_notes.count, 0);
			assert_int_equal(rig_value("pmu_exporter_errors_total"), 0);
			assert_true(rig_check_gauges() > 0);
			rig_stop();
		}
	assert_null(sim_uncore_families[ARRAY_SIZE(families)].name);
}

static void test_without_the_flag_nothing_is_opened(void **state)
{
	(void)state;
	boot("cmn-700 yitian", 1);
	rig.options.uncore = false;
	rig_start(NULL);
	assert_int_equal(rig_count("pmu_memory_*") + rig_count("pmu_* pmu=arm_cmn_0"), 0);
	rig_stop();
}

static void test_a_mesh_beside_controllers_gives_no_bytes(void **state)
{
	static const char *const hosts[] = { "cmn-600 dmc-620", "cmn-700 yitian" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		boot(hosts[i], 2);
		rig_start(NULL);
		check_default_bandwidth();
		assert_within_1_percent(rig_rate("pmu_memory_*"), 30e9);
		assert_within_1_percent(rig_metric("system_cache_hit_ratio"), 0.75);
		rig_stop();
	}
}

static void test_other_metric_sets_keep_the_bandwidth(void **state)
{
	(void)state;
	boot("grace", 1);
	rig.options.choice = &(struct metric_choice){ .sets = { (char *[]){ "tlb" }, 1 } };
	rig.options.cpus = &only_cpu_1;
	rig_start(NULL);
	check_default_bandwidth();
	rig_stop();
}

/* Yitian's writes are two events, which never run together. */
static void test_bytes_of_a_split_formula_rise_smoothly(void **state)
{
	(void)state;
	boot("yitian", 1);
	rig_start(NULL);
	for (int i = 0; i < 20; i++) {
		rig_run(1.1);
		rig_scrape();
		assert_within_1_percent(rig_rate(WRITTEN), 10e9);
	}
	rig_stop();
}

static void test_dozens_of_pmus_cost_little(void **state)
{
	enum { CONTROLLERS = 16, CACHES = 32 + 6, PMUS = CONTROLLERS + CACHES };

	(void)state;
	boot("", 2);
	rig_start(NULL);

	size_t descriptors = sim_stats(SIM_ALL_CPUS).descriptors,
	       series = rig.now.count - rig_count("pmu_unavailable what=uncore");
	uint64_t opens;

	boot("hisi-ddr hisi-l3 smmuv3", 2);
	rig_start(NULL);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, descriptors + 2 * (size_t)PMUS);
	assert_int_equal(rig.now.count, series + 9 * (size_t)CONTROLLERS + 12 * (size_t)CACHES);

	/* Nothing is probed again. */
	opens = sim_stats(SIM_ALL_CPUS).opens;
	rig_run(200);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).opens, opens);
	rig_stop();
}

/* Each scrape is checked, since a group that the kernel turned on would count several turns in one. */
static void check_no_spike(const char *selector, double per_second)
{
	size_t n_series = rig_count("%s", selector);
	int64_t start_ns = rig.scraped_ns;
	double start = rig_value("%s", selector);

	for (int i = 0; i < 8; i++) {
		rig_run(1.5);
		rig_scrape();

		double rate = (rig_value("%s", selector) - start) / ns_to_seconds(rig.scraped_ns - start_ns);

		/* A PMU's series are absent from the move until their next turn. */
		if (rig_count("%s", selector) == n_series && rate > 1.01 * per_second)
			fail_msg("%s rose by %g a second, not %g", selector, rate, per_second);
	}
	assert_int_equal(rig_count("%s", selector), n_series);
}

static void test_a_cpumask_that_moves_is_followed(void **state)
{
	static const char *const hosts[] = { "yitian", "dmc-620", "hisi-ddr", "grace", "imx8mp" };

	(void)state;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(hosts); i++) {
		boot(hosts[i / 2], 2);
		/* Then no group of a core shows the hotplug. */
		rig.options.cpus = i % 2 ? &only_cpu_1 : NULL;
		rig_start(NULL);

		double before = rig_value(READ);
		int64_t start_ns = perf_now_ns();

		sim_set_online(2, false);
		check_no_spike(READ, 20e9);
		sim_set_online(0, false);
		check_no_spike(WRITTEN, 10e9);
		check_default_bandwidth();
		/* No more than a turn is lost at each move. */
		assert_near(rig_value(READ) - before, 20e9 * ns_to_seconds(perf_now_ns() - start_ns),
			    2.5 * 20e9);

		/* What is opened from now on is opened where the PMU is. */
		sampler_set_paused(rig.sampler, true);
		sampler_set_paused(rig.sampler, false);
		rig_run(5);
		check_default_bandwidth();
		assert_int_equal(sim_uncore_stats().opens_off_cpumask, 0);
		assert_int_equal(rig_value("pmu_exporter_errors_total"), 0);
		rig_stop();
	}
}

static void test_a_mesh_that_moves_away_and_back_counts_nothing_twice(void **state)
{
	(void)state;
	boot("cmn-700", 2);
	rig_start(NULL);

	double before = rig_value(TRANSFERRED);
	int64_t start_ns = perf_now_ns();

	for (int i = 0; i < 10; i++) {
		sim_set_online(2, i % 2);
		sim_set_online(3, i % 2);
		rig_run(1.4);
	}
	sim_suspend();
	rig_measure(15);
	assert_within_1_percent(rig_value(TRANSFERRED) - before,
				30e9 * ns_to_seconds(perf_now_ns() - start_ns));
	rig_stop();
}

static void test_a_pmu_without_cpus_is_withheld_until_one_is_back(void **state)
{
	(void)state;
	for (int from_the_start = 0; from_the_start <= 1; from_the_start++) {
		boot("hisi-ddr dsu", 2);
		if (!from_the_start)
			rig_start(NULL);
		sim_set_online(2, false);
		sim_set_online(3, false);
		if (from_the_start)
			rig_start(NULL);
		rig_measure(5);
		assert_int_equal(rig_count(READ), 8);
		assert_int_equal(rig_count("pmu_l3_hit_ratio"), 2);

		sim_set_online(3, true);
		rig_run(5);
		check_default_bandwidth();
		assert_int_equal(rig_count("pmu_l3_hit_ratio"), 4);
		assert_int_equal(rig_value("pmu_exporter_errors_total"), 0);
		rig_stop();
	}
}

static void test_a_driver_that_is_loaded_late_is_found(void **state)
{
	(void)state;
	boot("", 1);
	rig_start(NULL);
	assert_true(has_note("--uncore counts nothing: the kernel has no system PMU. Load"));
	sim_uncore_add("grace", 1);
	rig_run(65);
	check_default_bandwidth();
	assert_false(has_note("counts nothing"));
	rig_stop();
}

static const char yitian_cycles[] =
	"{\"version\": 1, \"extends\": \"auto\","
	" \"events\": {\"ddr_cycles\": {\"pmu\": \"ali_drw_21000\", \"terms\": \"cycle\"}}}";

/* On a Yitian each open spoils what runs, and a reload opens events to see whether they are there. */
static void test_reloads_disturb_no_count(void **state)
{
	(void)state;
	boot("yitian cmn-700", 1);
	rig_start(NULL);
	for (int i = 0; i < 12; i++) {
		assert_int_equal(rig_reload(i % 4 < 2 ? NULL : yitian_cycles), 0);
		assert_int_not_equal(rig_reload("{\"version\": 1, \"events\": {\"wide\": {\"pmu\": "
						"\"ali_*\", \"code\": 256}}}"),
				     0);
		assert_non_null(strstr(rig.error.message, "too wide"));
		rig_run(5.3);
		rig_scrape();
		assert_within_1_percent(rig_rate(READ), 20e9);
		assert_within_1_percent(rig_rate(WRITTEN), 10e9);
		assert_int_equal(rig_count("pmu_events_total event=ddr_cycles"), i % 4 >= 2);
	}
	rig_stop();
}

static void test_the_config_in_use_loads_and_counts_the_same(void **state)
{
	CLEANUP(buf_release) struct buf config = { 0 };

	(void)state;
	boot("cmn-700 yitian dsu", 2);
	rig_start(NULL);
	sampler_write_config(rig.sampler, &config);
	boot("cmn-700 yitian dsu", 2);
	rig.options.uncore = false;
	rig_start(buf_text(&config));
	check_default_bandwidth();
	assert_within_1_percent(rig_metric("l3_hit_ratio"), 0.75);
	assert_true(rig_check_gauges() > 0);
	rig_stop();
}

static void test_a_config_extends_a_builtin_table(void **state)
{
	(void)state;
	boot("cmn-700", 2);
	rig_start("{\"version\": 1, \"extends\": \"cmn\", \"remove\": {\"metrics\": "
		  "[\"system_cache_hit_ratio\"]},"
		  " \"metrics\": {\"retry_ratio\": {\"formula\": \"hnf_mc_retries / hnf_mc_reqs\"}}}");
	rig_measure(15);
	assert_within_1_percent(rig_value("pmu_metric_value metric=retry_ratio pmu=arm_cmn_1"), 0.2);
	assert_within_1_percent(rig_rate(TRANSFERRED), 30e9);
	assert_int_equal(rig_count("pmu_system_cache_hit_ratio"), 0);
	assert_true(rig_check_gauges() > 0);
	rig_stop();
}

/* As for a controller that has no built-in table. The other family's formulas stay its own. */
static void test_a_config_gives_bytes_for_any_pmu(void **state)
{
	(void)state;
	boot("imx8mm grace", 1);
	sim_remove("sys/" PMU_FOLDER "/imx8_ddr0/identifier");
	rig_start("{\"version\": 1, \"extends\": \"auto\", \"constants\": {\"burst\": 64}, \"events\": {"
		  " \"reads\": {\"pmu\": \"imx8_ddr*\", \"code\": \"0x35\"},"
		  " \"absent\": {\"pmu\": \"imx8_ddr*\", \"terms\": \"no-such-event\"},"
		  " \"elsewhere\": {\"pmu\": \"thunder*\", \"code\": 1}}, \"metrics\": {"
		  " \"memory_read_bytes_per_second\": {\"formula\": \"burst * reads / duration_time\"}}}");
	rig_measure(15);
	assert_within_1_percent(rig_rate(READ " pmu=imx8_ddr0"), 20e9);
	assert_within_1_percent(rig_rate(READ " pmu=nvidia_scf_pmu_0"), 20e9);
	assert_int_equal(rig_count("pmu_events_total event=absent"), 0);
	assert_true(has_note("elsewhere is not counted: this host has no PMU 'thunder*'"));
	assert_int_equal(rig.sampler->uncore_notes.count, 1);
	rig_stop();
}

/* The driver opens all five, and runs cycles with three others, but no four others. */
static void test_groups_that_open_and_never_run_are_made_smaller(void **state)
{
	(void)state;
	boot("imx8mm", 1);
	rig.options.uncore = false;
	rig_start("{\"version\": 1, \"extends\": \"auto\", \"events\": {"
		  " \"c\": {\"pmu\": \"imx8_ddr0\", \"terms\": \"cycles\"},"
		  " \"r\": {\"pmu\": \"imx8_ddr0\", \"terms\": \"read\"},"
		  " \"w\": {\"pmu\": \"imx8_ddr0\", \"terms\": \"write\"},"
		  " \"rc\": {\"pmu\": \"imx8_ddr0\", \"terms\": \"read-cycles\"},"
		  " \"wc\": {\"pmu\": \"imx8_ddr0\", \"terms\": \"write-cycles\"}}, \"metrics\": {"
		  " \"clock\": {\"formula\": \"c\"},"
		  " \"burst\": {\"formula\": \"(rc + wc) / (r + w)\"}}}");
	rig_measure(15);
	assert_within_1_percent(rig_value("pmu_metric_value metric=burst"), 4);
	assert_within_1_percent(rig_value("pmu_metric_value metric=clock"), 1e9);
	rig_stop();
}

/* perf's format, as in its sys folders. Only the mesh of Linux 6.1 has no identifier. */
static void test_imported_events_need_their_identifier_or_the_drivers_word(void **state)
{
	static const char file[] = "[{\"EventName\": \"hnf_sf_hit\", \"EventidCode\": \"0x6\", \"NodeType\": "
				   "\"0x5\", \"Unit\": \"arm_cmn\", \"Compat\": \"436.*\"},"
				   " {\"EventName\": \"hnf_pocq_retry\", \"EventidCode\": \"0x5\", "
				   "\"NodeType\": \"0x5\", \"Unit\": \"arm_cmn\", \"Compat\": \"436.*\"},"
				   " {\"MetricName\": \"filter_hits\", \"MetricExpr\": \"hnf_sf_hit / "
				   "hnf_slc_sf_cache_access\", \"Unit\": \"arm_cmn\", \"Compat\": \"436.*\"},"
				   " {\"MetricName\": \"other_code\", \"MetricExpr\": \"hnf_pocq_retry / "
				   "duration_time\", \"Unit\": \"arm_cmn\", \"Compat\": \"436.*\"}]";
	static const struct {
		const char *family;
		size_t filter_hits, other_code;
	} cases[] = { { "cmn-650", 2, 2 }, { "cmn-700", 0, 0 }, { "cmn-600", 2, 0 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		boot(cases[i].family, 2);
		rig_start(file);
		rig_measure(15);
		assert_int_equal(rig_count("pmu_metric_value metric=filter_hits"), cases[i].filter_hits);
		assert_int_equal(rig_count("pmu_metric_value metric=other_code"), cases[i].other_code);
		assert_int_equal(has_note("of the identifier 436.*"), cases[i].other_code == 0);
		if (cases[i].filter_hits)
			assert_within_1_percent(rig_metric("filter_hits"), 0.5);
		assert_within_1_percent(rig_rate(TRANSFERRED), 30e9);
		assert_within_1_percent(rig_metric("system_cache_hit_ratio"), 0.75);
		rig_stop();
	}
}

static void test_a_host_without_a_core_pmu_counts_its_system_pmus(void **state)
{
	(void)state;
	rig_boot("no-pmu", 2);
	rig.options.uncore = true;
	sim_uncore_add("yitian", 1);
	rig_start(yitian_cycles);
	check_default_bandwidth();
	assert_within_1_percent(rig_rate("pmu_events_total event=ddr_cycles"), 1e9);
	rig_stop();
}

static void test_a_pause_frees_the_pmus(void **state)
{
	(void)state;
	boot("yitian", 1);
	rig_start(NULL);
	sampler_set_paused(rig.sampler, true);
	assert_int_equal(rig_reload(NULL), 0);
	rig_measure(5);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, 0);
	assert_int_equal(rig_count("pmu_memory_*"), 0);
	sampler_set_paused(rig.sampler, false);
	rig_run(2);
	check_default_bandwidth();
	rig_stop();
}

/* Whichever call fails, the daemon starts or says why not, leaks nothing, and recovers. */
static void test_any_call_may_fail(void **state)
{
	(void)state;
	for (uint64_t skip = 0; skip < 700; skip += 11) {
		boot("imx8mp cmn-700", 1);
		rig.options.cpus = &only_cpu_1;
		sim_fail(SIM_CALL_ANY, skip, 1, EIO);
		if (rig_try_start(NULL) == 0) {
			rig_run(20);
			rig_reload(NULL);
			sim_set_online(0, false);
			rig_run(5);
			sim_fail(0, 0, 0, 0);
			rig_run(70);
			check_default_bandwidth();
		}
		rig_stop();
	}
}

static void test_an_isolated_cpu_that_serves_a_pmu_is_reported(void **state)
{
	struct sim_machine machine = sim_preset("n1", 4);

	(void)state;
	machine.isolated = "2-3";
	rig_boot_machine(&machine);
	rig.options.uncore = true;
	sim_uncore_add("grace", 2);
	rig_start(NULL);
	check_default_bandwidth();
	assert_true(has_note("isolated CPUs 2,"));
	rig_stop();
}

static void test_the_survey_says_what_there_is_or_why_not(void **state)
{
	struct uncore_survey survey;

	(void)state;
	boot("", 1);
	sim_write_file("sys/" PMU_FOLDER "/arm_spe_0/cpumask", "0-3");
	sim_write_file("sys/" PMU_FOLDER "/kprobe/type", "6");
	uncore_survey(&rig.host, true, &survey);
	assert_int_equal(survey.count, 0);
	assert_non_null(strstr(survey.fix, "bare-metal"));
	uncore_survey_release(&survey);

	sim_uncore_add("imx8mm", 1);
	sim_remove("sys/" PMU_FOLDER "/imx8_ddr0/identifier");
	uncore_survey(&rig.host, false, &survey);
	assert_int_equal(survey.count, 1);
	assert_null(survey.pmus[0].table);
	assert_non_null(strstr(survey.fix, "device tree"));
	uncore_survey_release(&survey);

	sim_uncore_add("dmc-620", 1);
	sim_uncore_add("smmuv3", 1);
	uncore_survey(&rig.host, false, &survey);
	assert_int_equal(survey.count, 12);
	assert_int_equal(survey.n_with_table, 11);
	assert_string_equal(survey.pmus[0].table, "dmc-620");
	assert_true(survey.pmus[0].gives_bandwidth);
	assert_false(survey.pmus[11].gives_bandwidth);
	assert_null(survey.why_none);
	uncore_survey_release(&survey);
	rig_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_family_on_one_and_two_sockets),
		cmocka_unit_test(test_without_the_flag_nothing_is_opened),
		cmocka_unit_test(test_a_mesh_beside_controllers_gives_no_bytes),
		cmocka_unit_test(test_other_metric_sets_keep_the_bandwidth),
		cmocka_unit_test(test_bytes_of_a_split_formula_rise_smoothly),
		cmocka_unit_test(test_dozens_of_pmus_cost_little),
		cmocka_unit_test(test_a_cpumask_that_moves_is_followed),
		cmocka_unit_test(test_a_mesh_that_moves_away_and_back_counts_nothing_twice),
		cmocka_unit_test(test_a_pmu_without_cpus_is_withheld_until_one_is_back),
		cmocka_unit_test(test_a_driver_that_is_loaded_late_is_found),
		cmocka_unit_test(test_reloads_disturb_no_count),
		cmocka_unit_test(test_the_config_in_use_loads_and_counts_the_same),
		cmocka_unit_test(test_a_config_extends_a_builtin_table),
		cmocka_unit_test(test_a_config_gives_bytes_for_any_pmu),
		cmocka_unit_test(test_groups_that_open_and_never_run_are_made_smaller),
		cmocka_unit_test(test_imported_events_need_their_identifier_or_the_drivers_word),
		cmocka_unit_test(test_a_host_without_a_core_pmu_counts_its_system_pmus),
		cmocka_unit_test(test_a_pause_frees_the_pmus),
		cmocka_unit_test(test_any_call_may_fail),
		cmocka_unit_test(test_an_isolated_cpu_that_serves_a_pmu_is_reported),
		cmocka_unit_test(test_the_survey_says_what_there_is_or_why_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
