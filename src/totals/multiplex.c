#include "totals/multiplex.h"

#include <assert.h>
#include <math.h>

/* What a reading says of the CPU's work. */
struct stretch {
	double seconds, work;
	double weight; /* the greatest turn_weight() among its events */
};

static bool is_starved(const struct cpu_event *event)
{
	return event->missed_turns >= TURNS_TO_STARVE;
}

/* Evaluates the metric on the counts that its events' ratios give for this work. */
static void smooth_metric(struct totals *totals, struct cpu_totals *cpu, size_t index,
			  const struct stretch *stretch)
{
	const struct selected_metric *metric = &totals->domain->selection->metrics[index];
	struct cpu_metric *state = &cpu->metrics[index];
	double value;

	state->is_known = false;
	for (size_t i = 0; i < metric->n_events; i++) {
		const struct cpu_event *event = &cpu->events[metric->events[i]];

		if (event->estimate.work_sum == 0 || is_starved(event))
			return;
		totals->smoothed[metric->events[i]] = event->estimate.ratio * stretch->work;
	}
	if (!formula_eval(metric->value, totals->smoothed, stretch->seconds, &value))
		return;
	state->denominator = metric_weight(metric, totals->smoothed, stretch->seconds) / stretch->work;
	state->numerator = value * state->denominator;
	state->is_known = state->denominator > 0 && isfinite(state->numerator);
}

void multiplex_open_cpu(struct totals *totals, int number, const struct plan *plan)
{
	const struct selection *selection = totals->domain->selection;
	struct cpu_totals *cpu = totals_open_cpu(totals, number);
	const struct stretch second = { .seconds = 1, .work = selection->cycles >= 0 ? 2e9 : 1e9 };

	/* An event that this plan lacks is as good as starved. */
	for (size_t e = 0; e < selection->n_events; e++)
		cpu->events[e].missed_turns = TURNS_TO_STARVE;
	for (const struct plan_group *group = plan->groups; group < plan->groups + plan->n_groups; group++)
		for (size_t i = 0; i < group->n_events; i++)
			cpu->events[group->events[i]].missed_turns = 0;
	for (size_t m = 0; m < selection->n_metrics; m++) {
		smooth_metric(totals, cpu, m, &second);
		for (size_t i = totals->first_error[m]; i < totals->first_error[m + 1]; i++)
			cpu->errors[i] = (struct gap_errors){ .gap_start = cpu->work };
	}
}

static void miss_turn(struct totals *totals, struct cpu_totals *cpu, const struct plan_group *group)
{
	for (size_t i = 0; i < group->n_events; i++)
		cpu->events[group->events[i]].missed_turns += !is_starved(&cpu->events[group->events[i]]);
	for (const struct group_metric *entry = group->metrics; entry < group->metrics + group->n_metrics;
	     entry++) {
		const size_t *events = totals->domain->selection->metrics[entry->metric].events;

		if (entry->rarest_event >= 0 && is_starved(&cpu->events[events[entry->rarest_event]]))
			cpu->metrics[entry->metric].is_known = false;
	}
}

/* Leaves each event's count, measured or estimated, in totals->counts. */
static struct stretch add_events(struct totals *totals, struct cpu_totals *cpu, const struct reading *reading)
{
	const struct selection *selection = totals->domain->selection;
	const struct plan_group *group = &reading->plan->groups[reading->group];
	int cycles = plan_group_find(group, (size_t)selection->cycles);
	struct stretch stretch = { reading->seconds,
				   cycles >= 0 ? reading->counts[cycles] : reading->seconds * 1e9, 0 };
	double *counts = totals->counts;

	for (size_t e = 0; e < selection->n_events; e++)
		counts[e] = -1;
	for (size_t i = 0; i < group->n_events; i++) {
		struct cpu_event *event = &cpu->events[group->events[i]];
		struct host_event *host = &totals->events[group->events[i]];
		double weight = turn_weight(stretch.work, cycles >= 0, reading->slice_ns,
					    reading->end_ns - event->estimate.learned_ns);

		if (reading->is_first)
			event_estimate_begin_turn(&event->estimate);
		counts[group->events[i]] = reading->counts[i];
		host->total += event_estimate_learn(&event->estimate, reading->counts[i], stretch.work,
						    weight, reading->end_ns);
		host->counted_seconds += reading->counted_seconds;
		host->is_proven |= reading->counts[i] > 0;
		event->has_run = true;
		event->missed_turns = 0;
		stretch.weight = MAX(stretch.weight, weight);
	}
	for (size_t e = 0; e < selection->n_events; e++) {
		if (counts[e] >= 0)
			continue;
		counts[e] = is_starved(&cpu->events[e])
				    ? 0
				    : event_estimate_guess(&cpu->events[e].estimate, stretch.work);
		totals->events[e].total += counts[e];
	}
	return stretch;
}

/* The turn has changed the ratios of some of the metric's events, and so shows how far off they were. */
static void learn_metric(struct totals *totals, struct cpu_totals *cpu, const struct group_metric *entry,
			 const struct stretch *stretch, bool ends_turn)
{
	struct gap_errors *errors =
		&cpu->errors[totals->first_error[entry->metric] + (size_t)entry->rarest_event];
	struct host_metric *host = &totals->metrics[entry->metric];
	const struct cpu_metric *now = &cpu->metrics[entry->metric], before = *now;

	smooth_metric(totals, cpu, entry->metric, stretch);
	if (before.is_known && now->is_known) {
		errors->step += now->numerator - before.numerator;
		if (!entry->has_exact_weight)
			errors->step -= (now->denominator - before.denominator) *
					(now->numerator + before.numerator) /
					(now->denominator + before.denominator);
	}
	errors->learned += stretch->weight;
	if (ends_turn && errors->learned >= 1)
		host->variance += gap_errors_close(errors, cpu->work);
	errors->gap_start += stretch->work;
}

static void add_metrics(struct totals *totals, struct cpu_totals *cpu, const struct reading *reading,
			const struct stretch *stretch)
{
	const struct selection *selection = totals->domain->selection;
	const struct plan_group *group = &reading->plan->groups[reading->group];
	const struct group_metric *next = group->metrics, *end = next + group->n_metrics;

	for (size_t m = 0; m < selection->n_metrics; m++) {
		const struct selected_metric *metric = &selection->metrics[m];
		const struct group_metric *entry = next < end && next->metric == m ? next++ : NULL;
		struct cpu_metric *state = &cpu->metrics[m];
		double weight = metric_weight(metric, totals->counts, stretch->seconds), amount = NAN;

		if (entry && entry->rarest_event >= 0 && stretch->work > 0)
			learn_metric(totals, cpu, entry, stretch, reading->ends_turn);
		if (entry && entry->is_complete) {
			formula_eval(metric->value, totals->counts, stretch->seconds, &amount);
			amount *= weight;
		} else if (state->is_known || stretch->work == 0) {
			amount = stretch->work > 0 ? state->numerator * stretch->work : 0;
		}
		if (!isfinite(amount) || weight == 0)
			continue;
		totals->metrics[m].clamps += amount < 0 && entry && reading->ends_turn && !metric->keeps_sign;
		/* A rate adds up over CPUs, so they share one clock. */
		state->sums.numerator +=
			metric_total_add(&totals->metrics[m].total, metric, amount,
					 metric->is_rate ? weight / (double)reading->n_cpus : weight);
		state->sums.denominator += weight;
	}
}

/* Where firmware tells the core of no cache outside it, the last-level events count L2 again. */
static void compare_last_level(struct totals *totals, const struct cpu_totals *cpu)
{
	const double fewest_misses = 1000, likeness = 0.02;
	const struct event_estimate *last = &cpu->events[totals->last_level_misses].estimate,
				    *l2 = &cpu->events[totals->l2_misses].estimate;

	if (last->work_sum == 0 || l2->count_sum < fewest_misses)
		return;
	totals->has_own_last_level = fabs(last->ratio - l2->ratio) > likeness * l2->ratio;
	totals->events[totals->last_level_misses].repeats_l2 = !totals->has_own_last_level;
	if (totals->last_level_reads >= 0)
		totals->events[totals->last_level_reads].repeats_l2 = !totals->has_own_last_level;
}

void multiplex_add(struct totals *totals, const struct reading *reading)
{
	struct cpu_totals *cpu = &totals->cpus[reading->cpu];

	assert(cpu->is_open && reading->end_ns >= totals->reached_ns);
	if (!reading->is_measured) {
		if (reading->ends_turn)
			miss_turn(totals, cpu, &reading->plan->groups[reading->group]);
		return;
	}

	struct stretch stretch = add_events(totals, cpu, reading);

	add_metrics(totals, cpu, reading, &stretch);
	cpu->work += stretch.work;
	if (!totals->has_own_last_level && totals->last_level_misses >= 0 && totals->l2_misses >= 0)
		compare_last_level(totals, cpu);
}
