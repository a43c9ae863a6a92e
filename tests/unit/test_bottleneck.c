#include "analysis/bottleneck.h"
#include "base/mem.h"
#include "base/text.h"
#include "unit.h"

#define SLOTS(retiring, bad, frontend, backend)                                                              \
	"topdown_retiring_ratio " #retiring " topdown_bad_speculation_ratio " #bad                           \
	" topdown_frontend_bound_ratio " #frontend " topdown_backend_bound_ratio " #backend " "
#define BACKEND "topdown_backend_bound_ratio "
#define STALLS(frontend, backend) "frontend_stall_ratio " #frontend " backend_stall_ratio " #backend " "

/* From "name value name value~margin...". */
static struct readings readings_of(const char *text)
{
	CLEANUP(strings_release) struct strings words = { 0 };
	struct readings readings = { 0 };

	strings_split(&words, text, " ");
	for (size_t i = 0; i < words.count; i += 2) {
		assert_true(vocabulary_find(words.items[i]) >= 0);
		readings_set(
			&readings, words.items[i], strtod(words.items[i + 1], NULL),
			strtod(strchr(words.items[i + 1], '~') ? strchr(words.items[i + 1], '~') + 1 : "0",
			       NULL));
	}
	return readings;
}

static void test_the_cause_follows_the_order_of_analysis(void **state)
{
	static const struct {
		const char *why, *readings, *want;
	} cases[] = {
		{ "nothing", "", "unknown" },
		{ "IPC alone says no cause", "ipc 0.2", "unknown" },
		{ "a value that is no number", "l2_mpki inf", "unknown" },
		{ "a full pipeline", SLOTS(0.55, 0, 0, 0.45) "l1d_mpki 50", "none" },
		{ "losses spread thin", SLOTS(0.4, 0.1, 0.2, 0.3) "branch_mpki 12", "none" },
		{ "memory stalls", SLOTS(0.1, 0, 0.1, 0.8) "backend_memory_stall_ratio 0.6 dtlb_mpki 9",
		  "memory" },
		{ "TLB before L2", SLOTS(0.1, 0, 0.1, 0.8) "l2_mpki 12 dtlb_mpki 9", "data-tlb" },
		{ "L1 only", SLOTS(0.3, 0, 0.1, 0.6) "l1d_mpki 40 l2_mpki 1", "data-cache" },
		{ "no misses", SLOTS(0.3, 0, 0.1, 0.6) "l1d_mpki 1 l2_mpki 0.2 l1i_mpki 50", "core" },
		{ "some misses", STALLS(0.15, 0.4) "l1d_mpki 12 l2_mpki 4 llc_read_mpki 1.5", "backend" },
		{ "prefetched misses", STALLS(0, 0.5) "backend_memory_stall_ratio 0.02 llc_read_mpki 8",
		  "backend" },
		{ "misses not counted", SLOTS(0.3, 0, 0.1, 0.6), "backend" },
		{ "the larger loss", SLOTS(0.1, 0, 0.48, 0.42) "l1i_mpki 30 llc_read_mpki 20",
		  "instruction-cache" },
		{ "a larger loss that is normal", SLOTS(0.3, 0.05, 0.3, 0.35), "frontend" },
		{ "code TLB", SLOTS(0.2, 0.1, 0.5, 0.2) "itlb_mpki 2", "instruction-tlb" },
		{ "wrong paths", SLOTS(0.3, 0.3, 0.2, 0.2) "l1i_mpki 30", "branches" },
		{ "top-down outranks stalls", SLOTS(0.2, 0.1, 0.5, 0.2) STALLS(0.1, 0.9), "frontend" },
		{ "part of top-down", "topdown_frontend_bound_ratio 0.9 " STALLS(0.1, 0.5), "backend" },
		{ "N1 on memory", STALLS(0.05, 0.7) "llc_read_mpki 14 l2_mpki 20", "memory" },
		{ "N1 on branches", STALLS(0.4, 0.1) "branch_mpki 15", "branches" },
		{ "branches without stalls", STALLS(0.1, 0.1) "branch_mpki 15", "branches" },
		{ "misses that cost nothing", STALLS(0.1, 0.1) "l1d_mpki 50", "none" },
		{ "A53 on data", "l2_mpki 15 speculated_branch_mpki 15", "data-cache" },
		{ "A53 on branches", "l2_mpki 1 speculated_branch_mpki 15", "branches" },
		{ "a loss whose interval holds its limit", SLOTS(0.3, 0.1, 0.18, 0) BACKEND "0.42~0.05",
		  "unknown" },
		{ "a loss past its limit by more than its error",
		  SLOTS(0.3, 0.05, 0.15, 0) BACKEND "0.5~0.05", "backend" },
		{ "two losses that the errors cannot rank", SLOTS(0.05, 0, 0.46, 0) BACKEND "0.49~0.04",
		  "unknown" },
		{ "a miss rate that may be low", SLOTS(0.1, 0, 0.1, 0.8) "l2_mpki 11~2", "backend" },
		{ "the kernel first", SLOTS(0.1, 0, 0.1, 0.8) "kernel_cycles_ratio 0.7", "kernel" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct readings readings = readings_of(cases[i].readings);
		struct bottleneck got = bottleneck_find(&readings);

		if (!text_equal(got.kind, cases[i].want) || !got.evidence[0])
			fail_msg("%s: got %s (%s), want %s", cases[i].why, got.kind, got.evidence,
				 cases[i].want);
		assert_int_equal(got.is_problem, !strstr("none unknown", got.kind));
	}
}

static void test_one_busy_thread_is_not_idle(void **state)
{
	static const struct {
		unsigned cpus;
		double cycles_per_second;
		const char *want;
	} cases[] = {
		{ 4, 0, "idle" },     { 4, 1e8, "idle" },       { 4, 1e9, "kernel" },
		{ 192, 1e9, "idle" }, { 192, 2.8e9, "kernel" }, { 0, 0, "kernel" },
	};
	struct readings readings = readings_of("kernel_cycles_ratio 0.9");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		readings.cpus = cases[i].cpus;
		readings.cycles_per_second = cases[i].cycles_per_second;
		assert_string_equal(bottleneck_find(&readings).kind, cases[i].want);
	}
}

static void test_the_line_gives_evidence_and_advice(void **state)
{
	CLEANUP(buf_release) struct buf line = { 0 };
	struct readings readings = readings_of(STALLS(0.05, 0.618) "llc_read_mpki 14.26");
	struct bottleneck bottleneck = bottleneck_find(&readings);

	(void)state;
	bottleneck_add_line(&bottleneck, &line);
	assert_string_equal(
		line.data,
		"Memory-bound: 62% of cycles stall in the backend; 14.3 last-level misses per 1,000 "
		"instructions. Try a denser data layout, huge pages or NUMA pinning.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_cause_follows_the_order_of_analysis),
		cmocka_unit_test(test_one_busy_thread_is_not_idle),
		cmocka_unit_test(test_the_line_gives_evidence_and_advice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
