#include "analysis/evaluate.h"

#include <math.h>
#include <strings.h>

#include "base/mem.h"

struct inputs {
	const struct table *table;
	const struct counts *counts;
	const struct count_set *set; /* NULL for the whole file */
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

	counts_by_pmu(inputs->counts, inputs->set, event, (int)event->mode ?: mode, row);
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
		counts_by_pmu(inputs->counts, inputs->set, event_at(inputs, i), *split, part);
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
	if (used.length && !evaluation->caveats.count && find_gap(inputs, false, &gap))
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

static bool gather_set(struct inputs *inputs, int mode, struct evaluation *evaluation)
{
	if (mode == EVENT_MODE_ALL)
		return gather_all_modes(inputs, evaluation);
	for (size_t i = 0; i < inputs->n_events; i++)
		if (!fill_row(inputs, i, mode))
			return false;
	return add_up(inputs, evaluation);
}

/* Adds up the sets that have every event. As perf does for multiplexing, it scales them to the whole time. */
static bool gather_sets(struct inputs *inputs, int mode, struct evaluation *evaluation)
{
	const struct counts *counts = inputs->counts;
	CLEANUP(freep) double *sums = xcalloc(inputs->n_events + 1, sizeof(*sums));
	CLEANUP(freep) bool *is_wanted = xcalloc(counts->n_items + 1, sizeof(*is_wanted));
	double used = 0, lost = 0, coverage = 0;

	for (size_t item = 0; item < counts->n_items; item++) {
		for (size_t i = 0; i < inputs->n_events; i++)
			is_wanted[item] |= count_is_of(&counts->items[item], event_at(inputs, i));
		coverage = MAX(coverage, is_wanted[item] ? counts->items[item].coverage : 0);
	}
	for (inputs->set = counts->sets; inputs->set < counts->sets + counts->n_sets; inputs->set++) {
		bool has_any = false;

		for (size_t k = 0; k < inputs->set->n_members; k++)
			has_any |= is_wanted[inputs->set->members[k].item];
		if (!has_any || !gather_set(inputs, mode, evaluation)) {
			lost += has_any ? inputs->set->weight : 0;
			continue;
		}
		used += inputs->set->weight;
		for (size_t i = 0; i < inputs->n_events; i++)
			sums[i] += inputs->values[inputs->events[i]];
	}
	inputs->set = NULL;
	if (!used)
		return false;
	coverage *= used / (used + lost);
	for (size_t i = 0; i < inputs->n_events; i++)
		inputs->values[inputs->events[i]] = sums[i] / coverage;
	if (coverage < 1)
		strings_addf(&evaluation->caveats,
			     "covers %.4g%% of the recording: in the rest, one of its events has no count",
			     100 * coverage);
	if (mode != EVENT_MODE_ALL && has_other_modes(inputs, mode))
		strings_addf(&evaluation->caveats,
			     "covers only %s mode, in which all its events have a count",
			     event_mode_name((enum event_mode)mode));
	return true;
}

static void explain_absence(struct inputs *inputs, int last_mode, struct evaluation *evaluation)
{
	CLEANUP(buf_release) struct buf missing = { 0 };
	struct error *reason = &evaluation->reason;

	for (size_t i = 0; i < inputs->n_events; i++) {
		bool has_count = false;

		for (int mode = EVENT_MODE_ALL; !has_count && mode <= last_mode; mode++)
			has_count = fill_row(inputs, i, mode);
		evaluation->found_a_count |= has_count;
		if (!has_count)
			buf_printf(&missing, "%s%s", missing.length ? ", " : "", event_at(inputs, i)->name);
	}
	evaluation->is_mismatched = !missing.length;
	if (missing.length) {
		error_format(reason, "there is no count of %s", missing.data);
	} else if (add_up(inputs, evaluation)) {
		error_format(reason, "its counts are of different modes, such as :u and :k");
		for (int mode = EVENT_MODE_ALL; mode <= last_mode; mode++)
			if (gather_set(inputs, mode, evaluation))
				error_format(reason, "no run, interval or CPU has all its counts");
	} else {
		if (!find_gap(inputs, true, reason))
			error_format(reason, "some name one of the host's PMUs and some name none");
		error_prefix(reason, "no PMU has all its counts");
	}
}

/*
 * Without privilege perf counts cycles:u for cycles, and ratios of such counts hold for user time. That is no
 * use to a formula that itself compares modes.
 */
static bool gather(struct inputs *inputs, struct evaluation *evaluation)
{
	int last_mode = EVENT_MODE_GUEST;
	bool found = inputs->n_events == 0;

	inputs->by_pmu = xcalloc(inputs->n_events * (inputs->counts->pmus.count + 1) + 1, sizeof(double));
	for (size_t i = 0; i < inputs->n_events; i++)
		if (event_at(inputs, i)->mode != EVENT_MODE_ALL)
			last_mode = EVENT_MODE_ALL;
	for (int mode = EVENT_MODE_ALL; !found && mode <= last_mode; mode++)
		found = gather_sets(inputs, mode, evaluation);
	evaluation->found_a_count = found;
	if (!found)
		explain_absence(inputs, last_mode, evaluation);
	return found;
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

/* For has_event(). */
static const char *why_missing(void *counts, const struct event *event)
{
	double value;

	return counts_find(counts, event, (int)event->mode, &value) ||
			       counts_find(counts, event, (int)event->mode ?: EVENT_MODE_USER, &value)
		       ? NULL
		       : "it was not counted";
}

struct scope scope_for_counts(struct table *table, struct core_identity *core, struct counts *counts)
{
	/* What the counts say of their host comes before what is known of this one. */
	for (size_t i = 0; i < counts->n_constants; i++) {
		table_set_constant(table, counts->constants[i].name, counts->constants[i].value);
		if (text_equal(counts->constants[i].name, CONSTANT_SLOTS))
			core->slots = 0;
	}
	counts_bind(counts, table);
	return (struct scope){ .table = table, .core = core, .why_missing = why_missing, .context = counts };
}
