#include "plan/plan.h"

#include <stdlib.h>

int plan_group_find(const struct plan_group *group, size_t event)
{
	for (size_t i = 0; i < group->n_events; i++)
		if (group->events[i] == event)
			return (int)i;
	return -1;
}

bool plan_group_has(const struct plan_group *group, const size_t *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (plan_group_find(group, events[i]) < 0)
			return false;
	return true;
}

bool plan_group_has_metric(const struct plan_group *group, const struct selected_metric *metric)
{
	return plan_group_has(group, metric->events, metric->n_events);
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t g = 0; g < plan->n_groups; g++)
		free(plan->groups[g].metrics);
	free(plan->groups);
	free(plan->turns);
	free(plan->grouping);
	free(plan);
}

bool plan_is_exact(const struct plan *plan, const struct selected_metric *metric)
{
	for (size_t g = 0; g < plan->n_groups; g++)
		if (!plan_group_has_metric(&plan->groups[g], metric))
			return false;
	return true;
}
