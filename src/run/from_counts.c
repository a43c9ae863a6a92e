#include <math.h>

#include "analysis/evaluate.h"
#include "base/mem.h"
#include "run/inputs.h"
#include "run/recording.h"
#include "totals/metric_total.h"

/* perf prints a spread to a hundredth of a percent. */
#define SMALLEST_SPREAD 0.00005

struct counts_input {
	struct run *run;
	struct scope *scope;
	struct selection *selection; /* every metric, with its weight */
	int mode;                    /* in which the cores' events were counted */
};

static double count_of(const struct counts_input *input, const struct counts *counts,
		       const struct event *event)
{
	double value = NAN;

	if (!counts_find(counts, event, (int)event->mode, &value) && event->mode == EVENT_MODE_ALL)
		counts_find(counts, event, input->mode, &value);
	return value;
}

static double metric_of(const struct counts_input *input, const struct counts *counts,
			const struct selected_metric *metric)
{
	struct evaluation found;

	evaluate_metric(input->scope, counts, metric->metric, &found);
	strings_release(&found.caveats);
	return found.has_value ? found.value : NAN;
}

/* Events of the table go by its names, whatever the file calls them. */
static void add_events(const struct counts_input *input, const struct counts *counts)
{
	const struct table *table = input->scope->table;
	CLEANUP(freep) bool *is_known = xcalloc(counts->n_items + 1, sizeof(*is_known));

	for (const struct event *event = table->events; event < table->events + table->n_events; event++) {
		double value = count_of(input, counts, event), spread = 0;

		for (size_t i = 0; !isnan(value) && i < counts->n_items; i++)
			if (count_is_of(&counts->items[i], event)) {
				is_known[i] = true;
				spread = MAX(spread, counts->items[i].spread);
			}

		struct measure *measure =
			isnan(value) ? NULL : run_measure(input->run, event->name, MEASURE_EVENT);

		run_add(input->run, measure, value, 0, 0);
		if (measure && input->run->stated_repeats)
			measure->stated_error = value * MAX(spread, SMALLEST_SPREAD);
	}
	for (const struct count *count = counts->items; count < counts->items + counts->n_items; count++) {
		struct measure *measure = count->counted && !is_known[count - counts->items]
						  ? run_measure(input->run, count->text, MEASURE_EVENT)
						  : NULL;

		run_add(input->run, measure, count->value, 0, 0);
		if (measure && input->run->stated_repeats)
			measure->stated_error = count->value * MAX(count->spread, SMALLEST_SPREAD);
	}
}

static void scale_item(struct counts *counts, size_t item, double factor)
{
	for (struct count_set *set = counts->sets; set < counts->sets + counts->n_sets; set++)
		for (size_t k = 0; k < set->n_members; k++)
			set->members[k].value *= set->members[k].item == item ? factor : 1;
}

/* The file does not say how its events vary together, so this takes the worst case. */
static double stated_error(const struct counts_input *input, struct counts *counts,
			   const struct selected_metric *metric, double value)
{
	double error = metric->is_rate ? fabs(value) * counts->seconds_spread : 0;

	for (size_t i = 0; i < counts->n_items; i++) {
		double factor = 1 + MAX(counts->items[i].spread, SMALLEST_SPREAD);

		scale_item(counts, i, factor);
		error += fabs(metric_of(input, counts, metric) - value);
		scale_item(counts, i, 1 / factor);
	}
	return error;
}

static void add_metrics(const struct counts_input *input, struct counts *counts)
{
	const struct selection *selection = input->selection;
	CLEANUP(freep) double *values = xcalloc(selection->n_events + 1, sizeof(*values));

	for (size_t e = 0; e < selection->n_events; e++)
		values[e] = count_of(input, counts, selection->events[e]);
	for (const struct selected_metric *metric = selection->metrics;
	     metric < selection->metrics + selection->n_metrics; metric++) {
		double value = metric_of(input, counts, metric),
		       weight = metric_weight(metric, values, counts->seconds);
		struct measure *measure =
			isnan(value) ? NULL
				     : run_measure(input->run, metric->metric->name,
						   metric->is_rate ? MEASURE_RATE : MEASURE_RATIO);

		/* A weight that was not counted, such as cycles, leaves each row the same. */
		weight = weight > 0 ? weight : 1;
		run_add(input->run, measure, value * weight, weight, 0);
		if (measure && input->run->stated_repeats)
			measure->stated_error = stated_error(input, counts, metric, value);
	}
}

static void add_row(const struct counts_input *input, struct counts *part, double end)
{
	struct run *run = input->run;

	if (!run_add_row(run, end, part->seconds))
		return;
	add_events(input, part);
	add_metrics(input, part);

	struct measure *elapsed = run->has_repeats && part->seconds > 0
					  ? run_measure(run, ELAPSED_METRIC, MEASURE_RATIO)
					  : NULL;

	run_add(run, elapsed, part->seconds, 1, 0);
	if (elapsed && run->stated_repeats)
		elapsed->stated_error = part->seconds * MAX(part->seconds_spread, SMALLEST_SPREAD);
}

/* Without privilege, perf counts cycles:u for cycles. */
static bool is_of_user_time(const struct counts *counts, const struct table *table)
{
	bool has_user = false;
	double unused;

	for (const struct event *event = table->events; event < table->events + table->n_events; event++) {
		if (event->mode != EVENT_MODE_ALL || event_is_software(event))
			continue;
		if (counts_find(counts, event, EVENT_MODE_ALL, &unused))
			return false;
		has_user |= counts_find(counts, event, EVENT_MODE_USER, &unused);
	}
	return has_user;
}

/* Unlike an event that waits for a counter, one of a sleeping task is in no set. */
static bool is_asleep(const struct counts *part)
{
	for (size_t i = 0; i < part->n_sets; i++)
		if (part->sets[i].n_members)
			return false;
	return true;
}

void run_take_counts(struct run *run, const struct counts *counts, struct scope *scope)
{
	CLEANUP(metric_choice_release) struct metric_choice all = { 0 };
	CLEANUP(selection_freep) struct selection *selection = NULL;
	bool is_user = is_of_user_time(counts, scope->table);

	strings_add(&all.sets, SET_ALL);
	selection_new(
		&(struct selection_request){ .table = scope->table, .core = *scope->core, .choice = &all },
		&selection, NULL);
	run->has_command = run->is_whole = run->has_repeats = !counts->has_intervals;
	run->stated_repeats = counts->n_parts == 1 ? counts->repeats : 0;
	run_set_fact(run, "modes", is_user ? "user" : "all");

	const struct counts_input input = { run, scope, selection ?: &(struct selection){ 0 },
					    is_user ? EVENT_MODE_USER : EVENT_MODE_ALL };

	CLEANUP(freep) bool *slept = xcalloc(counts->n_parts + 1, sizeof(*slept));

	for (size_t i = 0; i < counts->n_parts; i++) {
		CLEANUP(counts_part_release) struct counts part = counts_part(counts, i);

		slept[run->n_rows] = counts->has_intervals && is_asleep(&part);
		add_row(&input, &part, counts->parts[i].end);
	}
	run_fill_with_zeros(run, slept);
}
