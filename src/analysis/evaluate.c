#include "analysis/evaluate.h"

#include <math.h>
#include <strings.h>

#include "base/mem.h"

struct inputs {
	const struct table *table;
	const struct counts *counts;
	size_t *events;
	size_t n_events;
	double *by_pmu; /* for each of `events`, a row as counts_by_pmu() fills it */
	double *values; /* for each event of the table */
};

/* Modes whose counts add up to that of all modes. Each list ends with EVENT_MODE_ALL. */
static const int splits[][4] = {
	{ EVENT_MODE_USER, EVENT_MODE_KERNEL, SPELT_MODE_HYPERVISOR, EVENT_MODE_ALL },
	{ EVENT_MODE_USER, EVENT_MODE_KERNEL, EVENT_MODE_ALL },
	{ EVENT_MODE_HOST, EVENT_MODE_GUEST, EVENT_MODE_ALL },
};

static void inputs_release(struct inputs *inputs)
{
	free(inputs->events);
	free(inputs->by_pmu);
	free(inputs->values);
}

static const struct event *event_at(const struct inputs *inputs, size_t i)
{
	return &inputs->table->events[inputs->events[i]];
}

static double *row_at(const struct inputs *inputs, size_t i)
{
	return inputs->by_pmu + i * (inputs->counts->pmus.count + 1);
}

/* The event takes its own mode, or if that is "all", `mode`. False if it has no count in it. */
static bool fill_row(struct inputs *inputs, size_t i, int mode)
{
	const struct event *event = event_at(inputs, i);
	double *row = row_at(inputs, i);

	counts_by_pmu(inputs->counts, event, (int)event->mode ?: mode, row);
	for (size_t pmu = 0; pmu <= inputs->counts->pmus.count; pmu++)
		if (!isnan(row[pmu]))
			return true;
	return false;
}

/* Beside :kh, :h is no further part of the whole. */
static bool kernel_holds_hypervisor(const struct counts *counts)
{
	for (size_t i = 0; i < counts->n_items; i++)
		if (counts->items[i].spelling.mode == EVENT_MODE_KERNEL &&
		    counts->items[i].spelling.with_hypervisor)
			return true;
	return false;
}

/* Where the event has no count of all modes, it takes the sum of those of `split`. */
static void fill_row_by_parts(struct inputs *inputs, size_t i, const int *split)
{
	size_t width = inputs->counts->pmus.count + 1;
	double *row = row_at(inputs, i);

	fill_row(inputs, i, EVENT_MODE_ALL);
	if (event_at(inputs, i)->mode != EVENT_MODE_ALL)
		return;

	CLEANUP(freep) double *part = xcalloc(width, sizeof(*part));
	CLEANUP(freep) double *sum = xcalloc(width, sizeof(*sum));

	for (; *split != EVENT_MODE_ALL; split++) {
		if (*split == SPELT_MODE_HYPERVISOR && kernel_holds_hypervisor(inputs->counts))
			continue;
		counts_by_pmu(inputs->counts, event_at(inputs, i), *split, part);
		for (size_t pmu = 0; pmu < width; pmu++)
			sum[pmu] += part[pmu];
	}
	for (size_t pmu = 0; pmu < width; pmu++)
		if (isnan(row[pmu]))
			row[pmu] = sum[pmu];
}

/* The first event without a count in this column, or NULL. */
static const struct event *first_lacking(const struct inputs *inputs, size_t pmu)
{
	for (size_t i = 0; i < inputs->n_events; i++)
		if (isnan(row_at(inputs, i)[pmu]))
			return event_at(inputs, i);
	return NULL;
}

/* perf lists a PMU on whose cores the program never ran, too. */
static bool counted_anything(const struct counts *counts, size_t pmu)
{
	for (size_t i = 0; i < counts->n_items; i++)
		if (counts->items[i].counted && counts->items[i].spelling.pmu &&
		    strcasecmp(counts->items[i].spelling.pmu, counts->pmus.items[pmu]) == 0)
			return true;
	return false;
}

/* Says which count a PMU lacks, if one does. Only a PMU that counted something, unless `of_any_pmu`. */
static bool find_gap(const struct inputs *inputs, bool of_any_pmu, struct error *gap)
{
	const struct counts *counts = inputs->counts;

	for (size_t pmu = 0; pmu < counts->pmus.count; pmu++) {
		for (size_t i = 0; i < inputs->n_events; i++) {
			const double *row = row_at(inputs, i);

			if (!isnan(row[pmu]) || !isnan(row[counts->pmus.count]) ||
			    !counts_pmu_serves(counts, pmu, event_at(inputs, i)))
				continue;
			if (!of_any_pmu && !counted_anything(counts, pmu))
				break;
			error_format(gap, "there is no count of %.255s on %.255s", event_at(inputs, i)->name,
				     counts->pmus.items[pmu]);
			return true;
		}
	}
	return false;
}

/* Rows to values. A ratio holds only between sums over the same PMUs: all, or those that have every event. */
static bool add_up(struct inputs *inputs, struct evaluation *evaluation)
{
	const struct strings *pmus = &inputs->counts->pmus;
	CLEANUP(buf_release) struct buf used = { 0 };
	bool is_whole = !first_lacking(inputs, pmus->count);
	struct error gap;

	for (size_t i = 0; i < inputs->n_events; i++)
		inputs->values[inputs->events[i]] = is_whole ? row_at(inputs, i)[pmus->count] : 0;
	for (size_t pmu = 0; !is_whole && pmu < pmus->count; pmu++) {
		if (first_lacking(inputs, pmu))
			continue;
		for (size_t i = 0; i < inputs->n_events; i++)
			inputs->values[inputs->events[i]] += row_at(inputs, i)[pmu];
		buf_printf(&used, "%s%s", used.length ? ", " : "", pmus->items[pmu]);
	}
	if (used.length && find_gap(inputs, false, &gap))
		strings_addf(&evaluation->caveats, "is of %s only: %s", used.data, gap.message);
	return is_whole || used.length;
}

static bool gather_all_modes(struct inputs *inputs, struct evaluation *evaluation)
{
	for (size_t split = 0; split < ARRAY_SIZE(splits); split++) {
		for (size_t i = 0; i < inputs->n_events; i++)
			fill_row_by_parts(inputs, i, splits[split]);
		if (add_up(inputs, evaluation))
			return true;
	}
	return false;
}

static bool has_other_modes(const struct inputs *inputs, int mode)
{
	double unused;

	for (size_t i = 0; i < inputs->n_events; i++)
		for (int other = EVENT_MODE_ALL; other <= SPELT_MODE_OTHER; other++)
			if (other != mode && counts_find(inputs->counts, event_at(inputs, i), other, &unused))
				return true;
	return false;
}

static bool gather_one_mode(struct inputs *inputs, int mode, struct evaluation *evaluation)
{
	for (size_t i = 0; i < inputs->n_events; i++)
		if (!fill_row(inputs, i, mode))
			return false;
	if (!add_up(inputs, evaluation))
		return false;
	if (has_other_modes(inputs, mode))
		strings_addf(&evaluation->caveats, "is of %s mode only, in which all its events have a count",
			     event_mode_name((enum event_mode)mode));
	return true;
}

/* Each event takes the first mode up to `last` that has a count. */
static bool gather_mixed_modes(struct inputs *inputs, int last, struct evaluation *evaluation)
{
	CLEANUP(buf_release) struct buf missing = { 0 };

	for (size_t i = 0; i < inputs->n_events; i++) {
		bool has_count = false;

		for (int mode = EVENT_MODE_ALL; !has_count && mode <= last; mode++)
			has_count = fill_row(inputs, i, mode);
		evaluation->found_a_count |= has_count;
		if (!has_count)
			buf_printf(&missing, "%s%s", missing.length ? ", " : "", event_at(inputs, i)->name);
	}
	if (missing.length) {
		error_format(&evaluation->reason, "there is no count of %s", missing.data);
		return false;
	}
	if (!add_up(inputs, evaluation)) {
		evaluation->lacks_common_pmu = find_gap(inputs, true, &evaluation->reason);
		error_prefix(&evaluation->reason, "no PMU has all its counts");
		return false;
	}
	strings_add(&evaluation->caveats, "mixes counts of different modes, such as :u and :k");
	return true;
}

/*
 * Without privilege perf counts cycles:u for cycles, and ratios of such counts hold for user time. That is no
 * use to a formula that itself compares modes.
 */
static bool gather(struct inputs *inputs, struct evaluation *evaluation)
{
	int last = EVENT_MODE_GUEST;

	inputs->by_pmu = xcalloc(inputs->n_events * (inputs->counts->pmus.count + 1) + 1, sizeof(double));
	for (size_t i = 0; i < inputs->n_events; i++)
		if (event_at(inputs, i)->mode != EVENT_MODE_ALL)
			last = EVENT_MODE_ALL;

	bool found = gather_all_modes(inputs, evaluation);

	for (int mode = EVENT_MODE_USER; !found && mode <= last; mode++)
		found = gather_one_mode(inputs, mode, evaluation);
	evaluation->found_a_count = found;
	return found || gather_mixed_modes(inputs, last, evaluation);
}

static bool compute(struct inputs *inputs, const struct formula *formula, struct evaluation *evaluation)
{
	double seconds = inputs->counts->seconds, other;

	formula_add_events(formula, &inputs->events, &inputs->n_events);
	if (!gather(inputs, evaluation))
		return false;

	bool has_value =
		formula_eval(formula, inputs->values, isnan(seconds) ? 1 : seconds, &evaluation->value);

	/* A value that changes with the length of the interval cannot be had without it. */
	if (has_value && isnan(seconds) &&
	    !(formula_eval(formula, inputs->values, M_PI * 1e6, &other) && other == evaluation->value)) {
		error_format(&evaluation->reason, "there is no count of " FORMULA_DURATION);
		return false;
	}
	if (!has_value)
		error_format(&evaluation->reason, "it divides by zero, or is too large");
	return has_value;
}

void evaluate_metric(struct scope *scope, const struct counts *counts, const struct metric *metric,
		     struct evaluation *evaluation)
{
	CLEANUP(formula_freep) struct formula *formula = NULL;
	CLEANUP(inputs_release)
	struct inputs inputs = { .table = scope->table,
				 .counts = counts,
				 .values = xcalloc(scope->table->n_events + 1, sizeof(double)) };

	*evaluation = (struct evaluation){ 0 };
	if (scope_compile(scope, metric->formula, &formula, &evaluation->reason) < 0)
		evaluation->found_a_count = true; /* the counts are not to blame */
	evaluation->has_value = formula && compute(&inputs, formula, evaluation);
}
