#include "plan/pack.h"

#include "base/mem.h"
#include "base/random.h"
#include "plan/counters.h"

enum {
	/* Work is counted in tries of one bundle against one group. */
	SEARCH_WORK = 100000,
	SHUFFLE_WORK = 1000000,
	SHUFFLE_ROUNDS = 300,
	SEARCH_MAX_BUNDLES = 128, /* bounds the recursion */
};

struct packer {
	const struct pack_rules *rules;
	const struct bundle *bundles;
	size_t n_bundles;
	struct plan_group *groups; /* the attempt in hand */
	size_t n_groups;
	struct plan *best;
	long work_left;

	/* For the search: how many groups hold each event, and how many of the bundles' events are in none.
	 */
	size_t *copies, n_homeless;
};

struct plan_group pack_empty_group(const struct pack_rules *rules)
{
	struct plan_group group = { .n_events = 0 };

	if (rules->selection->cycles >= 0)
		group.events[group.n_events++] = (size_t)rules->selection->cycles;
	return group;
}

static bool masks_allow(const struct pack_rules *rules, const struct plan_group *group)
{
	struct plan_group copy = *group;

	return counters_arrange(rules->selection, &copy);
}

bool pack_add(const struct pack_rules *rules, struct plan_group *group, const size_t *events, size_t count)
{
	size_t before = group->n_events;

	for (size_t i = 0; i < count; i++) {
		if (plan_group_find(group, events[i]) >= 0)
			continue;
		if (group->n_events >= rules->counters) {
			group->n_events = before;
			return false;
		}
		group->events[group->n_events++] = events[i];
	}
	if (rules->has_masks && group->n_events > before && !masks_allow(rules, group)) {
		group->n_events = before;
		return false;
	}
	return true;
}

bool pack_add_instructions(const struct pack_rules *rules, struct plan_group *group)
{
	size_t event = (size_t)rules->selection->instructions;

	return rules->selection->instructions < 0 || pack_add(rules, group, &event, 1);
}

static struct plan_group *open_group(struct packer *packer, const struct bundle *bundle)
{
	struct plan_group *group = &packer->groups[packer->n_groups++];

	*group = pack_empty_group(packer->rules);
	if (!bundle->displaces_instructions)
		pack_add_instructions(packer->rules, group);
	pack_add(packer->rules, group, bundle->events, bundle->n_events);
	return group;
}

static void keep_if_best(struct packer *packer)
{
	if (packer->n_groups >= packer->best->n_groups)
		return;
	memcpy(packer->best->groups, packer->groups, packer->n_groups * sizeof(*packer->groups));
	packer->best->n_groups = packer->n_groups;
}

/* Puts the bundle where it adds the fewest events, and returns that group. */
static size_t place_greedily(struct packer *packer, const struct bundle *bundle)
{
	size_t chosen = packer->n_groups, fewest = SIZE_MAX;

	for (size_t g = 0; g < packer->n_groups && fewest > 0; g++) {
		struct plan_group *group = &packer->groups[g];
		size_t before = group->n_events;

		packer->work_left--;
		if (pack_add(packer->rules, group, bundle->events, bundle->n_events) &&
		    group->n_events - before < fewest) {
			chosen = g;
			fewest = group->n_events - before;
		}
		group->n_events = before;
	}
	if (chosen == packer->n_groups)
		open_group(packer, bundle);
	else
		pack_add(packer->rules, &packer->groups[chosen], bundle->events, bundle->n_events);
	return chosen;
}

struct turn {
	const struct bundle *bundle;
	uint64_t key;
};

/* Bundles that displace instructions always go first, since others may come free with their groups. */
static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	if (a->bundle->displaces_instructions != b->bundle->displaces_instructions)
		return a->bundle->displaces_instructions ? -1 : 1;
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->bundle > b->bundle) - (a->bundle < b->bundle);
}

/* Iterated greedy: each round places the bundles again, group by group, with the groups in a new order. */
static void shuffle(struct packer *packer, unsigned rounds)
{
	CLEANUP(freep) struct turn *turns = xcalloc(packer->n_bundles, sizeof(*turns));

	for (size_t i = 0; i < packer->n_bundles; i++)
		turns[i].bundle = &packer->bundles[i];
	packer->work_left = SHUFFLE_WORK;
	for (uint64_t round = 0; round < rounds && packer->work_left > 0; round++) {
		qsort(turns, packer->n_bundles, sizeof(*turns), compare_turns);
		packer->n_groups = 0;
		for (size_t i = 0; i < packer->n_bundles; i++) {
			uint64_t seed = round << 32 | place_greedily(packer, turns[i].bundle);

			turns[i].key = random_next(&seed);
		}
		keep_if_best(packer);
	}
}

/* Notes that the group's events from `first` on have joined it, or are about to leave. */
static void count_copies(struct packer *packer, const struct plan_group *group, size_t first, bool joined)
{
	for (size_t i = first; i < group->n_events; i++) {
		size_t *copies = &packer->copies[group->events[i]];

		if (joined && (*copies)++ == 0)
			packer->n_homeless--;
		if (!joined && --*copies == 0)
			packer->n_homeless++;
	}
}

/* No way to finish the attempt has fewer groups than this. */
static size_t fewest_groups(const struct packer *packer, const struct bundle *next)
{
	const struct selection *selection = packer->rules->selection;
	size_t room = 0, per_group = packer->rules->counters - (selection->cycles >= 0);

	if (selection->instructions >= 0 && !next->displaces_instructions && per_group > 1)
		per_group--;
	for (size_t g = 0; g < packer->n_groups; g++)
		room += packer->rules->counters - packer->groups[g].n_events;
	if (packer->n_homeless <= room || per_group == 0)
		return packer->n_groups;
	return packer->n_groups + (packer->n_homeless - room + per_group - 1) / per_group;
}

static bool is_placed(struct packer *packer, const struct bundle *bundle)
{
	packer->work_left -= (long)packer->n_groups;
	for (size_t g = 0; g < packer->n_groups; g++)
		if (plan_group_has(&packer->groups[g], bundle->events, bundle->n_events))
			return true;
	return false;
}

/* Branch and bound over the bundles from `next` on. */
static void search(struct packer *packer, size_t next)
{
	while (next < packer->n_bundles && is_placed(packer, &packer->bundles[next]))
		next++;
	if (next == packer->n_bundles) {
		keep_if_best(packer);
		return;
	}

	const struct bundle *bundle = &packer->bundles[next];
	size_t n_groups = packer->n_groups, bound = fewest_groups(packer, bundle);

	for (size_t g = 0; g <= n_groups && MAX(bound, g + 1) < packer->best->n_groups; g++) {
		struct plan_group *group = &packer->groups[g];
		size_t before = g < n_groups ? group->n_events : 0;

		if (packer->work_left-- <= 0)
			return;
		if (g == n_groups)
			open_group(packer, bundle);
		else if (!pack_add(packer->rules, group, bundle->events, bundle->n_events))
			continue;
		count_copies(packer, group, before, true);
		search(packer, next + 1);
		count_copies(packer, group, before, false);
		group->n_events = before;
		packer->n_groups = n_groups;
	}
}

/* Returns true if the best plan is now known to have the fewest groups. */
static bool search_all(struct packer *packer)
{
	const struct selection *selection = packer->rules->selection;
	CLEANUP(freep) size_t *copies = xcalloc(selection->n_events, sizeof(*copies));
	CLEANUP(freep) bool *wanted = xcalloc(selection->n_events, sizeof(*wanted));

	for (size_t b = 0; b < packer->n_bundles; b++)
		for (size_t i = 0; i < packer->bundles[b].n_events; i++)
			wanted[packer->bundles[b].events[i]] = true;

	/* Cycles and instructions come with each group, and never count as homeless. */
	for (size_t e = 0; e < selection->n_events; e++) {
		copies[e] = (int)e == selection->cycles || (int)e == selection->instructions;
		packer->n_homeless += wanted[e] && copies[e] == 0;
	}
	packer->n_groups = 0;
	if (fewest_groups(packer, &packer->bundles[0]) >= packer->best->n_groups)
		return true;
	if (packer->n_bundles > SEARCH_MAX_BUNDLES)
		return false;
	packer->copies = copies;
	packer->work_left = SEARCH_WORK;
	search(packer, 0);
	packer->copies = NULL;
	return packer->work_left > 0;
}

void pack(const struct pack_rules *rules, const struct bundle *bundles, size_t n_bundles, struct plan *plan)
{
	CLEANUP(freep) struct plan_group *groups = xcalloc(n_bundles, sizeof(*groups));
	struct packer packer = {
		.rules = rules, .bundles = bundles, .n_bundles = n_bundles, .groups = groups, .best = plan
	};

	plan->groups = xcalloc(n_bundles, sizeof(*plan->groups));
	plan->n_groups = SIZE_MAX;
	shuffle(&packer, 1);
	if (plan->n_groups > 1 && !search_all(&packer))
		shuffle(&packer, SHUFFLE_ROUNDS);
	plan->groups = xreallocarray(plan->groups, plan->n_groups, sizeof(*plan->groups));
}
