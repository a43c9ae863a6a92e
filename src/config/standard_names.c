#include "config/standard_names.h"

#include <math.h>

#include "base/mem.h"
#include "table/builtin.h"
#include "table/scope.h"
#include "table/vocabulary.h"

enum { TRIALS = 8 };

/* The same for the same encoding, whatever its name. Cycles are few, so that slots can exceed them. */
static double made_up_count(const struct table *table, const struct event *event, unsigned trial)
{
	uint64_t seed = event->code << 8 | event->mode << 4 | trial;
	const struct event *cycles = table_find_event(table, EVENT_CYCLES);

	if (cycles && event_same_encoding(event, cycles))
		return 500 + trial;
	seed *= 0x9e3779b97f4a7c15;
	return (double)(600 + (seed ^ seed >> 29) % 1000);
}

/* False if it does not compile, or is not of the core's PMU. */
static bool sample(const struct table *table, const struct core_identity *core, const char *text,
		   double *values)
{
	CLEANUP(scope_release) struct scope scope = { .table = table, .core = core };
	CLEANUP(formula_freep) struct formula *formula = NULL;
	CLEANUP(freep) double *counts = xcalloc(table->n_events, sizeof(*counts));
	CLEANUP(freep) size_t *events = NULL;
	size_t n_events = 0;
	struct error error;

	if (scope_compile(&scope, text, &formula, &error) < 0)
		return false;
	formula_add_events(formula, &events, &n_events);
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		for (size_t i = 0; i < n_events; i++)
			counts[events[i]] = made_up_count(table, &table->events[events[i]], trial);
		if (!formula_eval(formula, counts, 1, &values[trial]))
			values[trial] = NAN;
	}
	return !n_events || pmu_name_is_core(table->events[events[0]].pmu);
}

static bool agrees(const double *values, const struct table *reference, const struct core_identity *core,
		   const char *name)
{
	const struct metric *metric = table_find_metric(reference, name);
	double expected[TRIALS];

	if (!metric || !sample(reference, core, metric->formula, expected))
		return false;
	for (unsigned i = 0; i < TRIALS; i++)
		if (!(fabs(values[i] - expected[i]) <= 1e-9 * fabs(expected[i])))
			return false;
	return true;
}

bool metric_is_standard(const struct metric *metric, const struct table *table, const struct table *builtin,
			const struct core_identity *core)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	const struct metric *ours = table_find_metric(builtin, metric->name);
	const struct constant *slots = table_find_constant(table, CONSTANT_SLOTS);
	bool is_saved_copy = !metric->from_config && (!ours || text_equal(ours->formula, metric->formula));
	double values[TRIALS];

	if (metric->standard || is_saved_copy || !sample(table, core, metric->formula, values))
		return true;
	if (ours)
		return agrees(values, builtin, core, metric->name);
	table_builtin_names(false, &names);
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(table_freep) struct table *other = NULL;

		table_builtin(names.items[i], &other, NULL);
		if (slots)
			table_set_constant(other, CONSTANT_SLOTS, slots->value);
		if (agrees(values, other, core, metric->name))
			return true;
	}
	return false;
}

static void replace(char **text, char *with)
{
	free(*text);
	*text = with;
}

void table_rename_as_custom(struct table *table, const char *name)
{
	CLEANUP(freep) char *custom = xasprintf(CUSTOM_PREFIX "%s", name);
	struct metric *renamed = table_find_metric(table, name);

	if (renamed) {
		replace(&renamed->name, xstrdup(custom));
		renamed->from_config = true;
	}
	for (struct metric *metric = table->metrics; metric < table->metrics + table->n_metrics; metric++) {
		if (!metric->from_config)
			continue;
		replace(&metric->formula, formula_rename(metric->formula, name, custom));
		if (metric->weight)
			replace(&metric->weight, formula_rename(metric->weight, name, custom));
	}
}
