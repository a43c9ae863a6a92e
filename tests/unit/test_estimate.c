/* Scaling a program's counts, for turns that no kernel can be made to give on demand. */
#include "task/estimate.h"

#include "analysis/statistics.h"
#include "unit/unit.h"

#define TURN_NS 4e6
#define STEP_NS 50e6

enum { SHARED, FIRST, SECOND, N_EVENTS };

static struct plan_group groups[] = { { .events = { SHARED, FIRST }, .n_events = 2 },
				      { .events = { SHARED, SECOND }, .n_events = 2 } };
static const struct plan plan = { .groups = groups, .n_groups = 2 };
static const struct selection selection = { .n_events = N_EVENTS };

/* For `steps` readings, each group runs for its share of the time, and every event happens at one rate. */
struct phase {
	int steps;
	double shares[2], per_ns;
};

static struct estimated run(const struct phase *phases, size_t event)
{
	CLEANUP(estimate_release) struct estimate estimate = { 0 };
	CLEANUP(task_counts_release) struct task_counts now;

	estimate_init(&estimate, &plan, &selection, TURN_NS);
	task_counts_init(&now, &plan);
	for (const struct phase *phase = phases; phase->steps; phase++)
		for (int step = 0; step < phase->steps; step++) {
			now.time_ns += STEP_NS;
			for (size_t g = 0; g < plan.n_groups; g++) {
				now.groups[g].running_ns += phase->shares[g] * STEP_NS;
				now.groups[g].counts[0] += phase->shares[g] * STEP_NS * phase->per_ns;
				now.groups[g].counts[1] = now.groups[g].counts[0];
			}
			estimate_update(&estimate, &now);
		}
	estimate_finish(&estimate);
	return estimate_event(&estimate, event);
}

static void test_each_kind_of_run(void **state)
{
	static const struct {
		const char *why;
		struct phase phases[3];
		size_t event;
		enum certainty certainty;
		double value;
	} cases[] = {
		{ "in every group", { { 1, { 0.9, 0.1 }, 2 } }, SHARED, CERTAINTY_EXACT, 1e8 },
		{ "its group was always on", { { 1, { 1, 0 }, 2 } }, FIRST, CERTAINTY_EXACT, 1e8 },
		{ "six rotations", { { 1, { 0.5, 0.5 }, 2 } }, FIRST, CERTAINTY_TOO_SHORT, 0 },
		{ "twelve rotations", { { 2, { 0.5, 0.5 }, 2 } }, FIRST, CERTAINTY_ESTIMATED, 2e8 },
		{ "both groups always on", { { 20, { 1, 1 }, 2 } }, SHARED, CERTAINTY_ESTIMATED, 2e9 },
		/* Scaling the lifetime count would give 8e9. */
		{ "more counters in the busier half",
		  { { 20, { 0.5, 0.5 }, 2 }, { 20, { 1, 1 }, 5 } },
		  FIRST,
		  CERTAINTY_ESTIMATED,
		  7e9 },
		{ "no counters for a quarter",
		  { { 30, { 0.5, 0.5 }, 1 }, { 10, { 0, 0 }, 9 } },
		  SHARED,
		  CERTAINTY_UNEVEN,
		  0 },
		{ "a gap that overlapping groups hide",
		  { { 20, { 1, 1 }, 1 }, { 20, { 0, 0 }, 9 } },
		  FIRST,
		  CERTAINTY_UNEVEN,
		  0 },
		{ "each group sees one half",
		  { { 20, { 1, 0 }, 1 }, { 20, { 0, 1 }, 9 } },
		  FIRST,
		  CERTAINTY_UNEVEN,
		  0 },
		{ "a short gap is bridged",
		  { { 4, { 0, 0 }, 2 }, { 96, { 0.5, 0.5 }, 2 } },
		  SECOND,
		  CERTAINTY_ESTIMATED,
		  1e10 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct estimated got = run(cases[i].phases, cases[i].event);

		if (got.certainty != cases[i].certainty ||
		    fabs(got.value - cases[i].value) > 1e-9 * cases[i].value)
			fail_msg("%s: certainty %d and value %g, not %d and %g", cases[i].why, got.certainty,
				 got.value, cases[i].certainty, cases[i].value);
	}
}

/* From a printed table of Student's t. */
static void test_the_reach_of_an_interval(void **state)
{
	static const double rows[][2] = { { 1, 12.706 }, { 2, 4.303 },  { 3, 3.182 },
					  { 5, 2.571 },  { 10, 2.228 }, { 120, 1.980 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_near(student_t_95(rows[i][0]), rows[i][1], 0.002 * rows[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_each_kind_of_run),
					    cmocka_unit_test(test_the_reach_of_an_interval) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
