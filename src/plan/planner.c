#include "plan/planner.h"

#include "base/mem.h"
#include "plan/counters.h"
#include "plan/pack.h"
#include "plan/turns.h"

struct planner {
	struct pack_rules rules;
	struct bundle *bundles;
	size_t n_bundles;
	size_t *indexes; /* 0, 1, 2...: the events of the bundles of one */
};

/* Returns false if no group can hold these events. */
static bool add_bundle(struct planner *planner, const size_t *events, size_t count)
{
	struct plan_group group = pack_empty_group(&planner->rules);

	if (planner->rules.counters == 0 || !pack_add(&planner->rules, &group, events, count))
		return false;
	if (count > 0)
		*ARRAY_APPEND(planner->bundles, planner->n_bundles) = (struct bundle){
			.events = events,
			.n_events = count,
			.displaces_instructions = !pack_add_instructions(&planner->rules, &group),
		};
	return true;
}

/* The counters that it takes beside cycles and instructions. */
static size_t bundle_size(const struct bundle *bundle, const struct selection *selection)
{
	size_t size = 0;

	for (size_t i = 0; i < bundle->n_events; i++)
		size += (int)bundle->events[i] != selection->cycles &&
			(int)bundle->events[i] != selection->instructions;
	return size;
}

/* Those that displace instructions, then the larger; otherwise as they were. */
static void sort_bundles(struct planner *planner)
{
	struct bundle *sorted = xcalloc(planner->n_bundles, sizeof(*sorted));
	size_t count = 0;

	for (int displaces = 1; displaces >= 0; displaces--)
		for (size_t size = planner->rules.counters + 1; size-- > 0;)
			for (size_t i = 0; i < planner->n_bundles; i++)
				if (planner->bundles[i].displaces_instructions == displaces &&
				    bundle_size(&planner->bundles[i], planner->rules.selection) == size)
					sorted[count++] = planner->bundles[i];
	free(planner->bundles);
	planner->bundles = sorted;
}

static bool some_group_has(const struct plan *plan, const size_t *events, size_t count)
{
	for (size_t g = 0; g < plan->n_groups; g++)
		if (plan_group_has(&plan->groups[g], events, count))
			return true;
	return false;
}

/* Takes the event at `position` out of the group, unless a bundle would then be in none. */
static void drop_if_spare(const struct planner *planner, struct plan *plan, struct plan_group *group,
			  size_t position)
{
	const struct plan_group whole = *group;

	group->n_events--;
	memmove(&group->events[position], &group->events[position + 1],
		(group->n_events - position) * sizeof(group->events[0]));
	for (size_t i = 0; i < planner->n_bundles; i++) {
		const struct bundle *bundle = &planner->bundles[i];

		if (plan_group_has(&whole, bundle->events, bundle->n_events) &&
		    !some_group_has(plan, bundle->events, bundle->n_events)) {
			*group = whole;
			return;
		}
	}
}

/* A bundle may have come together by chance in a later group, and a counter left free is one for others. */
static void drop_repeats(const struct planner *planner, struct plan *plan)
{
	const struct selection *selection = planner->rules.selection;
	CLEANUP(freep) size_t *copies = xcalloc(selection->n_events, sizeof(*copies));

	for (size_t g = 0; g < plan->n_groups; g++)
		for (size_t i = 0; i < plan->groups[g].n_events; i++)
			copies[plan->groups[g].events[i]]++;
	for (size_t g = 0; g < plan->n_groups; g++)
		for (size_t i = plan->groups[g].n_events; i-- > 0;) {
			size_t event = plan->groups[g].events[i];

			if (copies[event] > 1 && (int)event != selection->cycles &&
			    (int)event != selection->instructions)
				drop_if_spare(planner, plan, &plan->groups[g], i);
		}
}

static void finish_groups(const struct planner *planner, struct plan *plan)
{
	size_t n_kept = 0;

	for (size_t g = 0; g < plan->n_groups; g++) {
		struct plan_group *group = &plan->groups[g];
		struct bundle all = { .events = group->events, .n_events = group->n_events };
		struct plan kept = { .groups = plan->groups, .n_groups = n_kept };

		if (bundle_size(&all, planner->rules.selection) == 0 &&
		    some_group_has(&kept, group->events, group->n_events))
			continue;
		pack_add_instructions(&planner->rules, group);
		counters_arrange(planner->rules.selection, group);
		plan->groups[n_kept++] = *group;
	}
	plan->n_groups = n_kept;
}

struct plan *plan_new(const struct selection *selection, unsigned counters)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));
	struct planner planner = {
		.rules = { .selection = selection, .counters = MIN(counters, (unsigned)PLAN_MAX_GROUP_SIZE) },
		.indexes = xcalloc(selection->n_events, sizeof(size_t)),
	};
	CLEANUP(freep) bool *countable = xcalloc(selection->n_events, sizeof(*countable));

	for (size_t e = 0; e < selection->n_events; e++)
		planner.rules.has_masks |= selection->events[e]->counter_mask != 0;
	for (size_t e = 0; e < selection->n_events; e++) {
		planner.indexes[e] = e;
		countable[e] = add_bundle(&planner, &planner.indexes[e], 1);
	}

	plan->grouping = xcalloc(selection->n_metrics, sizeof(*plan->grouping));
	for (size_t m = 0; m < selection->n_metrics; m++) {
		const struct selected_metric *metric = &selection->metrics[m];

		if (add_bundle(&planner, metric->events, metric->n_events))
			continue;
		plan->grouping[m] = counters > 0 ? PLAN_SPLIT : PLAN_UNCOUNTED;
		for (size_t i = 0; i < metric->n_events; i++)
			if (!countable[metric->events[i]])
				plan->grouping[m] = PLAN_UNCOUNTED;
	}

	if (planner.n_bundles > 0) {
		sort_bundles(&planner);
		pack(&planner.rules, planner.bundles, planner.n_bundles, plan);
		drop_repeats(&planner, plan);
		finish_groups(&planner, plan);
	}
	plan->counters = planner.rules.counters;
	turns_lay_out(selection, plan);
	free(planner.bundles);
	free(planner.indexes);
	return plan;
}
