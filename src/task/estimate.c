#include "task/estimate.h"

#include "base/mem.h"
#include "plan/pack.h"

/* In rotations. Short threads make the turns uneven, so a stretch may grow until they have evened out. */
enum { SHORTEST_STRETCH = 4, LONGEST_STRETCH = 20 };

/* The kernel's clocks for different events differ by the time that it takes to switch them. */
#define CLOCK_SLACK 0.01
#define LEAST_COVERAGE 0.9
#define LEAST_OF_FAIR_SHARE 0.5

void task_counts_init(struct task_counts *totals, const struct plan *plan)
{
	*totals = (struct task_counts){ .groups = xcalloc(plan->n_groups, sizeof(*totals->groups)) };
}

void task_counts_release(struct task_counts *totals)
{
	free(TAKE_PTR(totals->groups));
}

#define ALL_COUNTS(estimate)                                                                                 \
	{                                                                                                    \
		&(estimate)->first, &(estimate)->last, &(estimate)->scaled, &(estimate)->from,               \
			&(estimate)->to                                                                      \
	}

void estimate_init(struct estimate *estimate, const struct plan *plan, double turn_ns)
{
	struct task_counts *all[] = ALL_COUNTS(estimate);

	estimate->plan = plan;
	estimate->rotation_ns = turn_ns * (double)plan->n_groups;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		task_counts_init(all[i], plan);
}

void estimate_release(struct estimate *estimate)
{
	struct task_counts *all[] = ALL_COUNTS(estimate);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		task_counts_release(all[i]);
}

static void copy(const struct estimate *estimate, struct task_counts *to, const struct task_counts *from)
{
	to->time_ns = from->time_ns;
	memcpy(to->groups, from->groups, estimate->plan->n_groups * sizeof(*to->groups));
}

void estimate_start(struct estimate *estimate, const struct task_counts *now)
{
	copy(estimate, &estimate->first, now);
	copy(estimate, &estimate->last, now);
	copy(estimate, &estimate->from, now);
	copy(estimate, &estimate->to, now);
}

static double running_ns(const struct task_counts *from, const struct task_counts *to, size_t group)
{
	return to->groups[group].running_ns - from->groups[group].running_ns;
}

static bool is_fair(const struct estimate *estimate, const struct task_counts *from,
		    const struct task_counts *to)
{
	size_t n_groups = estimate->plan->n_groups;
	double length_ns = to->time_ns - from->time_ns, covered_ns = 0;

	for (size_t g = 0; g < n_groups; g++) {
		if (running_ns(from, to, g) < LEAST_OF_FAIR_SHARE * length_ns / (double)n_groups)
			return false;
		covered_ns += running_ns(from, to, g);
	}
	return length_ns > 0 && covered_ns >= LEAST_COVERAGE * length_ns;
}

static void add_stretch(struct estimate *estimate, const struct task_counts *from,
			const struct task_counts *to)
{
	double length_ns = to->time_ns - from->time_ns;

	if (!is_fair(estimate, from, to))
		return;
	estimate->scaled.time_ns += length_ns;
	for (size_t g = 0; g < estimate->plan->n_groups; g++)
		for (size_t i = 0; i < estimate->plan->groups[g].n_events; i++)
			estimate->scaled.groups[g].counts[i] +=
				(to->groups[g].counts[i] - from->groups[g].counts[i]) * length_ns /
				running_ns(from, to, g);
}

void estimate_update(struct estimate *estimate, const struct task_counts *now)
{
	double rotations = (now->time_ns - estimate->to.time_ns) / estimate->rotation_ns;

	copy(estimate, &estimate->last, now);
	if (rotations < (is_fair(estimate, &estimate->to, now) ? SHORTEST_STRETCH : LONGEST_STRETCH))
		return;
	add_stretch(estimate, &estimate->from, &estimate->to);
	copy(estimate, &estimate->from, &estimate->to);
	copy(estimate, &estimate->to, now);
}

void estimate_finish(struct estimate *estimate)
{
	add_stretch(estimate, &estimate->from, &estimate->last);
}

static struct estimated judge(const struct estimate *estimate, const size_t *events, size_t n_events)
{
	double time_ns = estimate_time_ns(estimate), ours_ns = 0, all_ns = 0;
	size_t n_ours = 0;

	for (size_t g = 0; g < estimate->plan->n_groups; g++) {
		double ran_ns = running_ns(&estimate->first, &estimate->last, g);
		bool is_ours = pack_group_has(&estimate->plan->groups[g], events, n_events);

		all_ns += ran_ns;
		ours_ns += is_ours ? ran_ns : 0;
		n_ours += is_ours;
	}

	/* Groups that were on at the same time have seen the same events. */
	bool overlaps = n_ours > 1 && all_ns > (1 + CLOCK_SLACK) * time_ns;
	struct estimated result = { .coverage = time_ns > 0 ? MIN(ours_ns / time_ns, 1) : 1 };

	if (n_ours == 0)
		result.certainty = CERTAINTY_UNPLANNED;
	else if (result.coverage >= 1 - CLOCK_SLACK && !overlaps)
		result.certainty = CERTAINTY_EXACT;
	else if (all_ns < LEAST_COVERAGE * time_ns)
		result.certainty = CERTAINTY_UNEVEN;
	else if (time_ns < ESTIMATE_FEWEST_ROTATIONS * estimate->rotation_ns)
		result.certainty = CERTAINTY_TOO_SHORT;
	else
		result.certainty = estimate->scaled.time_ns < LEAST_COVERAGE * time_ns ? CERTAINTY_UNEVEN
										       : CERTAINTY_ESTIMATED;
	return result;
}

/* Adds to `counts`, which is indexed by event, from the groups that hold all of `events`. */
static struct estimated count_together(const struct estimate *estimate, const size_t *events, size_t n_events,
				       double *counts)
{
	struct estimated result = judge(estimate, events, n_events);
	double weights = 0;

	if (result.certainty > CERTAINTY_ESTIMATED)
		return result;
	for (size_t g = 0; g < estimate->plan->n_groups; g++) {
		const struct plan_group *group = &estimate->plan->groups[g];
		double weight = running_ns(&estimate->first, &estimate->last, g);

		if (!pack_group_has(group, events, n_events))
			continue;
		weights += weight;
		for (size_t i = 0; i < n_events; i++) {
			int at = plan_group_find(group, events[i]);

			counts[events[i]] += result.certainty == CERTAINTY_EXACT
						     ? estimate->last.groups[g].counts[at] -
							       estimate->first.groups[g].counts[at]
						     : weight * estimate->scaled.groups[g].counts[at];
		}
	}
	for (size_t i = 0; result.certainty == CERTAINTY_ESTIMATED && i < n_events; i++)
		counts[events[i]] *= estimate_time_ns(estimate) / estimate->scaled.time_ns / weights;
	return result;
}

struct estimated estimate_event(const struct estimate *estimate, const struct selection *selection,
				size_t event)
{
	CLEANUP(freep) double *counts = xcalloc(selection->n_events, sizeof(*counts));
	struct estimated result = count_together(estimate, &event, 1, counts);

	result.value = counts[event];
	return result;
}

static struct estimated count_apart(const struct estimate *estimate, const struct selected_metric *metric,
				    double *counts)
{
	struct estimated worst = { .coverage = 1 };

	for (size_t i = 0; i < metric->n_events; i++) {
		struct estimated one = count_together(estimate, &metric->events[i], 1, counts);

		worst.certainty = MAX(worst.certainty, one.certainty);
		worst.coverage = MIN(worst.coverage, one.coverage);
	}
	worst.is_split = worst.certainty == CERTAINTY_ESTIMATED;
	return worst;
}

struct estimated estimate_metric(const struct estimate *estimate, const struct selection *selection,
				 size_t metric, double seconds)
{
	const struct selected_metric *selected = &selection->metrics[metric];
	CLEANUP(freep) double *counts = xcalloc(selection->n_events, sizeof(*counts));
	struct estimated result = count_together(estimate, selected->events, selected->n_events, counts);

	if (result.certainty == CERTAINTY_UNPLANNED)
		result = count_apart(estimate, selected, counts);
	if (result.certainty <= CERTAINTY_ESTIMATED &&
	    !formula_eval(selected->value, counts, seconds, &result.value))
		result.certainty = CERTAINTY_NO_DIVISOR;
	/* As in the daemon: Arm's top-down formulas can go below 0. */
	result.value = MAX(result.value, 0);
	return result;
}
