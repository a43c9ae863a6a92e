#include "task/estimate.h"

#include "analysis/statistics.h"
#include "base/mem.h"
#include "base/parse.h"
#include "totals/metric_total.h"

/* In rotations. Short threads make the turns uneven, so a stretch may grow until they have evened out. */
enum { SHORTEST_RUN = 2, SHORTEST_STRETCH = 4, LONGEST_STRETCH = 20 };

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
		&(estimate)->first, &(estimate)->last, &(estimate)->stretch, &(estimate)->scaled,            \
			&(estimate)->from, &(estimate)->to                                                   \
	}

void estimate_init(struct estimate *estimate, const struct plan *plan, const struct selection *selection,
		   double turn_ns)
{
	struct task_counts *all[] = ALL_COUNTS(estimate);

	estimate->plan = plan;
	estimate->selection = selection;
	estimate->spreads = xcalloc(selection->n_metrics, sizeof(*estimate->spreads));
	estimate->turn_ns = turn_ns;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		task_counts_init(all[i], plan);
}

void estimate_release(struct estimate *estimate)
{
	struct task_counts *all[] = ALL_COUNTS(estimate);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		task_counts_release(all[i]);
	free(TAKE_PTR(estimate->spreads));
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

/* The event's count in the last stretch, from the groups that hold all of `events`; NaN if there is none. */
static double count_in_stretch(const struct estimate *estimate, size_t event, const size_t *events,
			       size_t n_events)
{
	double sum = 0, n_groups = 0;

	for (size_t g = 0; g < estimate->plan->n_groups; g++) {
		const struct plan_group *group = &estimate->plan->groups[g];

		if (plan_group_has(group, events, n_events)) {
			sum += estimate->stretch.groups[g].counts[plan_group_find(group, event)];
			n_groups++;
		}
	}
	return n_groups > 0 ? sum / n_groups : NAN;
}

/* Two neighbouring stretches differ by their errors, and by a change of phase, which only widens the
 * interval. */
static void add_spreads(struct estimate *estimate)
{
	CLEANUP(freep) double *counts = xcalloc(estimate->selection->n_events, sizeof(*counts));
	double seconds = estimate->stretch.time_ns / NS_PER_SECOND, value;

	for (size_t m = 0; m < estimate->selection->n_metrics; m++) {
		const struct selected_metric *metric = &estimate->selection->metrics[m];
		struct metric_spread *spread = &estimate->spreads[m];

		for (const size_t *event = metric->events; event < metric->events + metric->n_events;
		     event++) {
			counts[*event] = count_in_stretch(estimate, *event, metric->events, metric->n_events);
			if (isnan(counts[*event]))
				counts[*event] = count_in_stretch(estimate, *event, event, 1);
		}

		double weight = metric_weight(metric, counts, seconds);

		if (!(weight > 0) || !formula_eval(metric->value, counts, seconds, &value))
			continue;
		spread->n_steps += spread->weight > 0;
		spread->squares += pow(value - spread->value, 2) * weight * spread->weight / 2;
		spread->weights += weight;
		spread->value = value;
		spread->weight = weight;
	}
}

static void add_stretch(struct estimate *estimate, const struct task_counts *from,
			const struct task_counts *to)
{
	struct task_counts *stretch = &estimate->stretch;

	if (!is_fair(estimate, from, to))
		return;
	stretch->time_ns = to->time_ns - from->time_ns;
	estimate->scaled.time_ns += stretch->time_ns;
	for (size_t g = 0; g < estimate->plan->n_groups; g++)
		for (size_t i = 0; i < estimate->plan->groups[g].n_events; i++) {
			stretch->groups[g].counts[i] = (to->groups[g].counts[i] - from->groups[g].counts[i]) *
						       stretch->time_ns / running_ns(from, to, g);
			estimate->scaled.groups[g].counts[i] += stretch->groups[g].counts[i];
		}
	add_spreads(estimate);
}

void estimate_update(struct estimate *estimate, const struct task_counts *now)
{
	double rotations = (now->time_ns - estimate->to.time_ns) / estimate_rotation_ns(estimate);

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
		bool is_ours = plan_group_has(&estimate->plan->groups[g], events, n_events);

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
	else if (time_ns * (double)n_ours < ESTIMATE_FEWEST_TURNS * estimate_rotation_ns(estimate) ||
		 time_ns < SHORTEST_RUN * estimate_rotation_ns(estimate))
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

		if (!plan_group_has(group, events, n_events))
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

struct estimated estimate_event(const struct estimate *estimate, size_t event)
{
	CLEANUP(freep) double *counts = xcalloc(estimate->selection->n_events, sizeof(*counts));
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

static double margin_of(const struct metric_spread *spread, double coverage)
{
	double steps = (double)spread->n_steps;

	return steps > 0
		       ? student_t_95(steps) * sqrt((1 - coverage) * spread->squares * (steps + 1) / steps) /
				 spread->weights
		       : 0;
}

struct estimated estimate_metric(const struct estimate *estimate, size_t metric, double seconds)
{
	const struct selected_metric *selected = &estimate->selection->metrics[metric];
	CLEANUP(freep) double *counts = xcalloc(estimate->selection->n_events, sizeof(*counts));
	struct estimated result = count_together(estimate, selected->events, selected->n_events, counts);

	if (result.certainty == CERTAINTY_UNPLANNED)
		result = count_apart(estimate, selected, counts);
	if (result.certainty <= CERTAINTY_ESTIMATED &&
	    !formula_eval(selected->value, counts, seconds, &result.value))
		result.certainty = CERTAINTY_NO_DIVISOR;
	result.weight = selected->is_rate ? NAN : metric_weight(selected, counts, seconds);
	if (result.certainty == CERTAINTY_ESTIMATED)
		result.margin = margin_of(&estimate->spreads[metric], result.coverage);
	/* The stretches are of CPU time, and a rate is per second of the clock. */
	if (selected->is_rate && seconds > 0)
		result.margin *= estimate_time_ns(estimate) / NS_PER_SECOND / seconds;
	if (!selected->keeps_sign)
		result.value = MAX(result.value, 0);
	return result;
}
