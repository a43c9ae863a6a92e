/* The planner on random selections, against a checker that shares no code with it. */
#include "unit.h"

#include "base/mem.h"
#include "base/random.h"
#include "plan/planner.h"

enum { MAX_EVENTS = 64, MAX_METRICS = 200, CYCLES = 0, INSTRUCTIONS = 1 };

/* Sets of events are bit masks here. */
#define BIT(event) (UINT64_C(1) << (event))
#define COUNT(set) ((unsigned)__builtin_popcountll(set))

struct problem {
	struct selection selection;
	unsigned counters;
	uint64_t seed;
	uint64_t cycles, instructions, formulas[MAX_METRICS];
	struct event events[MAX_EVENTS];
	const struct event *pointers[MAX_EVENTS];
	struct selected_metric metrics[MAX_METRICS];
	size_t members[MAX_METRICS][MAX_EVENTS];
};

static struct problem problem;

#define check(condition)                                                                                     \
	do {                                                                                                 \
		if (!(condition))                                                                            \
			fail_msg("seed %ju, %u counters: %s", (uintmax_t)problem.seed, problem.counters,     \
				 #condition);                                                                \
	} while (0)

static void start(size_t n_events, bool is_core, unsigned counters)
{
	problem.counters = counters;
	problem.cycles = is_core ? BIT(CYCLES) : 0;
	problem.instructions = is_core ? BIT(INSTRUCTIONS) : 0;
	problem.selection = (struct selection){
		.events = problem.pointers,
		.n_events = n_events,
		.cycles = is_core ? CYCLES : -1,
		.instructions = is_core ? INSTRUCTIONS : -1,
		.metrics = problem.metrics,
	};
	for (size_t e = 0; e < n_events; e++) {
		problem.events[e].counter_mask = 0;
		problem.pointers[e] = &problem.events[e];
	}
}

static void add_formula(uint64_t set)
{
	size_t m = problem.selection.n_metrics++;

	problem.formulas[m] = set;
	problem.metrics[m] = (struct selected_metric){ .events = problem.members[m] };
	for (size_t e = 0; e < MAX_EVENTS; e++)
		if (set & BIT(e))
			problem.members[m][problem.metrics[m].n_events++] = e;
}

static void draw(uint64_t seed, unsigned counters, size_t most_events, size_t most_metrics, bool with_masks)
{
	static const uint32_t apple_masks[] = { 0x3fc, 0x3fc, 0x3fc, 0x80, 0xe0, 0x54, 0xfc };
	uint64_t state = seed * 100 + counters;
	size_t n_events = 2 + random_next(&state) % (most_events - 1);

	problem.seed = seed;
	start(n_events, with_masks || seed % 4 != 0, counters);
	for (size_t m = random_next(&state) % (most_metrics + 1); m > 0; m--) {
		uint64_t set = 0;

		for (uint64_t n = 1 + random_next(&state) % 6; n > 0; n--)
			set |= BIT(random_next(&state) % n_events);
		add_formula(set);
	}
	if (!with_masks)
		return;
	for (size_t e = 0; e < n_events; e++)
		problem.events[e].counter_mask = apple_masks[random_next(&state) % ARRAY_SIZE(apple_masks)];
	problem.events[CYCLES].counter_mask = 0x3fd;
	problem.events[INSTRUCTIONS].counter_mask = 0x82;
}

/* Hall's theorem: there is an assignment unless some events have fewer counters between them than they need.
 */
static bool fits(uint64_t set)
{
	uint64_t others = set & ~problem.cycles;

	if (COUNT(set | problem.cycles) > problem.counters)
		return false;
	if (problem.events[CYCLES].counter_mask == 0)
		return true;
	if (COUNT(others) > 9)
		return false;
	for (uint64_t part = others; part != 0; part = (part - 1) & others) {
		uint32_t counters = 0;

		for (uint64_t left = part; left != 0; left &= left - 1)
			counters |= problem.events[__builtin_ctzll(left)].counter_mask;
		if (COUNT(counters) < COUNT(part))
			return false;
	}
	return true;
}

/* Opens the group as Apple's driver would, and returns its events. */
static uint64_t open_group(const struct plan_group *group)
{
	uint64_t set = 0;
	uint32_t taken = 0;

	check(group->n_events >= 1 && group->n_events <= problem.counters);
	check(!problem.cycles || group->events[0] == CYCLES);
	for (size_t i = 0; i < group->n_events; i++) {
		uint32_t mask = problem.events[group->events[i]].counter_mask, vacant = mask & ~taken;

		check(!(set & BIT(group->events[i])));
		check(mask == 0 || vacant != 0);
		taken |= vacant & -vacant;
		set |= BIT(group->events[i]);
	}
	return set;
}

static bool is_held(uint64_t set, const uint64_t *groups, size_t n_groups)
{
	for (size_t g = 0; g < n_groups; g++)
		if ((groups[g] & set) == set)
			return true;
	return false;
}

/* What must be in one group: each event, and each formula, that can be. Returns how many. */
static size_t list_needs(uint64_t *needs)
{
	size_t count = 0;

	for (size_t e = 0; e < problem.selection.n_events; e++)
		if (fits(BIT(e)))
			needs[count++] = BIT(e);
	for (size_t m = 0; m < problem.selection.n_metrics; m++)
		if (fits(problem.formulas[m]))
			needs[count++] = problem.formulas[m];
	return count;
}

static bool all_are_held(const uint64_t *needs, size_t n_needs, const uint64_t *groups, size_t n_groups)
{
	for (size_t i = 0; i < n_needs; i++)
		if (!is_held(needs[i], groups, n_groups))
			return false;
	return true;
}

static bool may_lack_instructions(uint64_t group, const uint64_t *needs, size_t n_needs)
{
	for (size_t i = 0; i < n_needs; i++)
		if ((group & needs[i]) == needs[i] && !fits(needs[i] | problem.instructions))
			return true;
	return false;
}

/* Returns the number of groups. */
static size_t check_plan(void)
{
	CLEANUP(plan_freep) struct plan *plan = plan_new(&problem.selection, problem.counters);
	uint64_t groups[MAX_EVENTS + MAX_METRICS], needs[MAX_EVENTS + MAX_METRICS], counted = 0;
	size_t n_needs = list_needs(needs);

	for (size_t g = 0; g < plan->n_groups; g++) {
		counted |= groups[g] = open_group(&plan->groups[g]);
		check(!(problem.instructions & ~groups[g]) ||
		      may_lack_instructions(groups[g], needs, n_needs));
	}
	check(all_are_held(needs, n_needs, groups, plan->n_groups));
	for (size_t m = 0; m < problem.selection.n_metrics; m++) {
		uint64_t set = problem.formulas[m];

		check(plan->grouping[m] == (fits(set)        ? PLAN_TOGETHER
					    : set & ~counted ? PLAN_UNCOUNTED
							     : PLAN_SPLIT));
	}

	/* No padding: something needs each event where it is. */
	for (size_t g = 0; g < plan->n_groups; g++)
		for (uint64_t left = groups[g] & ~problem.cycles & ~problem.instructions; left;
		     left &= left - 1) {
			groups[g] ^= left & -left;
			check(!all_are_held(needs, n_needs, groups, plan->n_groups));
			groups[g] ^= left & -left;
		}
	return plan->n_groups;
}

/* The fewest groups, by trying every division of the needs. */
static size_t fewest_groups(void)
{
	static uint8_t fewest[1 << 13];
	static bool is_group[1 << 13];
	uint64_t needs[MAX_EVENTS + MAX_METRICS];
	size_t n_needs = list_needs(needs);

	assert_in_range(n_needs, 0, 13);
	for (unsigned all = 1; all < 1U << n_needs; all++) {
		uint64_t set = 0;

		for (size_t i = 0; i < n_needs; i++)
			set |= all >> i & 1 ? needs[i] : 0;
		is_group[all] = fits(set | problem.instructions) ||
				(fits(set) && may_lack_instructions(set | problem.cycles, needs, n_needs));
		fewest[all] = UINT8_MAX;
		for (unsigned part = all; part != 0; part = (part - 1) & all)
			if (is_group[part] && fewest[all ^ part] + 1 < fewest[all])
				fewest[all] = fewest[all ^ part] + 1;
	}
	return fewest[(1U << n_needs) - 1];
}

static void test_plans_are_valid_for_every_budget(void **state)
{
	(void)state;
	for (unsigned counters = 1; counters <= 31; counters++)
		for (uint64_t seed = 0; seed < 12; seed++) {
			draw(seed, counters, 48, 30, false);
			check_plan();
		}
}

static void test_first_fit_succeeds_with_masks(void **state)
{
	(void)state;
	for (unsigned counters = 1; counters <= 12; counters++)
		for (uint64_t seed = 0; seed < 10; seed++) {
			draw(seed, counters, 24, 12, true);
			check_plan();
		}
}

static void test_small_plans_have_the_fewest_groups(void **state)
{
	(void)state;
	for (unsigned counters = 1; counters <= 7; counters++)
		for (uint64_t seed = 0; seed < 90; seed++) {
			draw(seed, counters, 8, 5, seed % 3 == 0);
			check(check_plan() == fewest_groups());
		}
}

/* 200 formulas, each part of one of 12 hidden groups of 5 events. */
static void test_a_large_plan_finds_hidden_groups(void **state)
{
	uint64_t random = 7;

	(void)state;
	start(62, true, 7);
	for (size_t m = 0; m < MAX_METRICS; m++) {
		uint64_t set = 0;

		for (int i = 0; i < 3; i++)
			set |= BIT(2 + m % 12 * 5 + random_next(&random) % 5);
		add_formula(set | BIT(m % 2));
	}
	assert_in_range(check_plan(), 12, 13);
}

static void test_two_counters_give_instructions_their_own_group(void **state)
{
	(void)state;
	start(4, true, 2);
	add_formula(BIT(CYCLES) | BIT(INSTRUCTIONS));
	add_formula(BIT(2) | BIT(INSTRUCTIONS));
	assert_int_equal(check_plan(), 3);
}

static void test_no_counters_count_nothing(void **state)
{
	(void)state;
	start(3, true, 0);
	add_formula(BIT(CYCLES) | BIT(2));
	assert_int_equal(check_plan(), 0);
}

static void test_the_same_input_gives_the_same_plan(void **state)
{
	(void)state;
	draw(5, 6, MAX_EVENTS, MAX_METRICS, false);

	CLEANUP(plan_freep) struct plan *first = plan_new(&problem.selection, 6);
	CLEANUP(plan_freep) struct plan *second = plan_new(&problem.selection, 6);

	assert_int_equal(first->n_groups, second->n_groups);
	for (size_t g = 0; g < first->n_groups; g++) {
		assert_int_equal(first->groups[g].n_events, second->groups[g].n_events);
		assert_memory_equal(first->groups[g].events, second->groups[g].events,
				    first->groups[g].n_events * sizeof(size_t));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_plans_are_valid_for_every_budget),
		cmocka_unit_test(test_first_fit_succeeds_with_masks),
		cmocka_unit_test(test_small_plans_have_the_fewest_groups),
		cmocka_unit_test(test_a_large_plan_finds_hidden_groups),
		cmocka_unit_test(test_two_counters_give_instructions_their_own_group),
		cmocka_unit_test(test_no_counters_count_nothing),
		cmocka_unit_test(test_the_same_input_gives_the_same_plan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
