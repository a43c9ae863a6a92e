#include "plan/turns.h"

#include "base/mem.h"

/* Every miss rate is divided by instructions, so they wait for no more than this many turns. */
enum { LONGEST_WAIT_FOR_INSTRUCTIONS = 6 };

/* `n_groups_of` says, for each event, how many groups have it. */
static void list_metrics(const struct selection *selection, const struct plan *plan,
			 const size_t *n_groups_of, struct plan_group *group)
{
	for (size_t m = 0; m < selection->n_metrics; m++) {
		const struct selected_metric *metric = &selection->metrics[m];
		struct group_metric entry = {
			.metric = m,
			.is_complete = plan_group_has_metric(group, metric),
			.has_exact_weight =
				metric->is_rate || (metric->weight_event >= 0 &&
						    n_groups_of[metric->weight_event] == plan->n_groups),
			.rarest_event = -1,
		};
		size_t fewest = plan->n_groups;

		for (size_t i = 0; i < metric->n_events; i++) {
			if (n_groups_of[metric->events[i]] < fewest &&
			    plan_group_find(group, metric->events[i]) >= 0) {
				fewest = n_groups_of[metric->events[i]];
				entry.rarest_event = (int)i;
			}
		}
		if (entry.is_complete || entry.rarest_event >= 0)
			*ARRAY_APPEND(group->metrics, group->n_metrics) = entry;
	}
}

static void order_turns(const struct selection *selection, const size_t *n_groups_of, struct plan *plan)
{
	int instructions = selection->instructions;
	size_t repeated = plan->n_groups;

	for (size_t g = 0; instructions >= 0 && n_groups_of[instructions] == 1 && g < plan->n_groups; g++)
		if (plan_group_find(&plan->groups[g], (size_t)instructions) >= 0)
			repeated = g;
	for (size_t g = 0, others = 0; g < plan->n_groups; g++) {
		if (g == repeated && plan->n_groups > 1)
			continue;
		if (repeated < plan->n_groups && g != repeated &&
		    others++ % LONGEST_WAIT_FOR_INSTRUCTIONS == 0)
			*ARRAY_APPEND(plan->turns, plan->n_turns) = repeated;
		*ARRAY_APPEND(plan->turns, plan->n_turns) = g;
	}
}

void turns_lay_out(const struct selection *selection, struct plan *plan)
{
	CLEANUP(freep) size_t *n_groups_of = xcalloc(selection->n_events, sizeof(*n_groups_of));

	for (struct plan_group *group = plan->groups; group < plan->groups + plan->n_groups; group++) {
		group->first_fd = plan->n_fds;
		plan->n_fds += group->n_events;
		for (size_t i = 0; i < group->n_events; i++)
			n_groups_of[group->events[i]]++;
	}
	for (size_t g = 0; g < plan->n_groups; g++)
		list_metrics(selection, plan, n_groups_of, &plan->groups[g]);
	order_turns(selection, n_groups_of, plan);
}
