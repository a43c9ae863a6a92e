#include "profile/ranking.h"

#include "base/json.h"
#include "base/mem.h"
#include "formula/formula.h"
#include "symbols/module.h"

/* With fewer samples of its divisor, a function's ratio is off by more than 40% one time in twenty. */
#define FEWEST_SAMPLES_FOR_A_RATIO 25

struct profile_metric {
	char *name;
	struct formula *formula;
	size_t *divisors, n_divisors; /* types */
};

struct profile_metrics {
	struct profile_metric *items;
	size_t count;
};

static void profile_metrics_release(struct profile_metrics *metrics)
{
	for (size_t i = 0; i < metrics->count; i++) {
		free(metrics->items[i].name);
		formula_free(metrics->items[i].formula);
		free(metrics->items[i].divisors);
	}
	free(metrics->items);
}

/* An event without any sample may be one that the hypervisor filters, so it gives no ratio. */
static int resolve_type(void *context, const char *name, struct formula_operand *operand, struct error *error)
{
	const struct profile_summary *summary = context;
	int type = profile_summary_find_type(summary, name);

	if (type < 0 || summary->total_by_type[type] == 0)
		return error_set(error, -ENOENT, "there is no sample of %s", name);
	*operand = (struct formula_operand){ OPERAND_EVENT, .event = (size_t)type };
	return 0;
}

static bool has_type(void *summary, const char *name)
{
	return profile_summary_find_type(summary, name) >= 0;
}

static void compile_metrics(const struct profile_summary *summary, struct profile_metrics *metrics,
			    json_t *notes)
{
	const struct formula_scope scope = { resolve_type, has_type, .context = (void *)summary };

	for (size_t i = 0; i < summary->metrics.count; i++) {
		const char *text = summary->metrics.items[i],
			   *equals = strrchr(text, '=') ?: text + strlen(text);
		struct profile_metric metric = { .name = xstrndup(text, (size_t)(equals - text)) };
		struct error error;

		if (formula_compile(equals + !!*equals, &scope, &metric.formula, &error) < 0) {
			error_prefix(&error, "%s is left out", metric.name);
			json_array_append_new(notes, json_printable(error.message));
			free(metric.name);
			continue;
		}
		formula_add_divisors(metric.formula, &metric.divisors, &metric.n_divisors);
		*ARRAY_APPEND(metrics->items, metrics->count) = metric;
	}
}

/* NAN if the file does not say. */
static double samples_of(const struct profile_summary *summary, const double *by_type, size_t type)
{
	CLEANUP(freep) char *own = xasprintf("%s_" TYPE_SAMPLES, summary->types.items[type]);
	int place = profile_summary_find_type(summary, own);

	if (place < 0)
		place = profile_summary_find_type(summary, TYPE_SAMPLES);
	return place < 0 ? NAN : by_type[place];
}

static json_t *evaluate(const struct profile_summary *summary, const struct profile_metrics *metrics,
			const double *by_type)
{
	json_t *values = json_object();

	for (size_t m = 0; m < metrics->count; m++) {
		const struct profile_metric *metric = &metrics->items[m];
		double value;
		bool is_known =
			formula_eval(metric->formula, by_type, summary->sides[SIDE_PROFILE].seconds, &value);

		for (size_t i = 0; i < metric->n_divisors; i++)
			is_known &= samples_of(summary, by_type, metric->divisors[i]) >=
				    FEWEST_SAMPLES_FOR_A_RATIO;
		json_object_set_new(values, metric->name, json_finite(is_known ? value : NAN));
	}
	return values;
}

static json_t *whole(double value)
{
	return fabs(value) < 0x1p63 ? json_integer(llround(value)) : json_finite(value);
}

struct ranked_item {
	double weight, tie;
	size_t place;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_item *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	if (a->tie != b->tie)
		return a->tie > b->tie ? -1 : 1;
	return a->place < b->place ? -1 : 1;
}

static json_t *describe_function(const struct profile_summary *summary,
				 const struct profile_function *function,
				 const struct profile_metrics *metrics)
{
	double all = summary->sides[SIDE_PROFILE].total, scale = profile_baseline_scale(summary);
	double self = function->self[SIDE_PROFILE], total = function->total[SIDE_PROFILE];
	json_t *entry = json_pack("{ss ss so so so so so so}", "name", function->name, "module",
				  function->module, "self", whole(self), "total", whole(total), "self_share",
				  json_finite(self / all), "total_share", json_finite(total / all), "samples",
				  whole(samples_of(summary, function->self_by_type, summary->type)),
				  "metrics", evaluate(summary, metrics, function->self_by_type));

	if (profile_has_baseline(summary)) {
		double all_before = summary->sides[SIDE_BASELINE].total * scale;
		double self_before = function->self[SIDE_BASELINE] * scale;
		double total_before = function->total[SIDE_BASELINE] * scale;

		json_object_update_new(entry, json_pack("{so so so so}", "baseline_self", whole(self_before),
							"baseline_total", whole(total_before), "self_change",
							json_finite((self - self_before) / all_before),
							"total_change",
							json_finite((total - total_before) / all_before)));
	}
	return entry;
}

static json_t *rank_functions(const struct profile_summary *summary, const struct profile_metrics *metrics,
			      size_t most, bool by_total)
{
	CLEANUP(freep) struct ranked_item *order = xcalloc(summary->n_functions + 1, sizeof(*order));
	double scale = profile_baseline_scale(summary);
	json_t *list = json_array();
	size_t count = 0;

	for (size_t i = 0; i < summary->n_functions; i++) {
		const struct profile_function *function = &summary->functions[i];
		double self = fabs(function->self[SIDE_PROFILE] - scale * function->self[SIDE_BASELINE]);
		double total = fabs(function->total[SIDE_PROFILE] - scale * function->total[SIDE_BASELINE]);

		if (function->last_sample)
			order[count++] =
				(struct ranked_item){ by_total ? total : self, by_total ? self : total, i };
	}
	qsort(order, count, sizeof(*order), compare_ranked);
	for (size_t i = 0; i < MIN(count, most); i++)
		json_array_append_new(
			list, describe_function(summary, &summary->functions[order[i].place], metrics));
	return list;
}

static json_t *rank_lines(const struct profile_summary *summary, size_t most)
{
	CLEANUP(freep) struct ranked_item *order = xcalloc(summary->n_lines + 1, sizeof(*order));
	json_t *list = json_array();

	for (size_t i = 0; i < summary->n_lines; i++)
		order[i] = (struct ranked_item){ summary->lines[i].self, 0, i };
	qsort(order, summary->n_lines, sizeof(*order), compare_ranked);
	for (size_t i = 0; i < MIN(summary->n_lines, most) && order[i].weight > 0; i++) {
		const struct profile_line *line = &summary->lines[order[i].place];

		json_array_append_new(
			list,
			json_pack("{ss sI ss so so}", "file", line->file, "line", (json_int_t)line->number,
				  "function", summary->functions[line->function].name, "self",
				  whole(line->self), "self_share",
				  json_finite(line->self / summary->sides[SIDE_PROFILE].total)));
	}
	return list;
}

static json_t *describe_side(const struct profile_extent *side)
{
	return json_pack("{so so so so so so}", "total", whole(side->total), "seconds",
			 json_finite(side->lacks_length ? NAN : side->seconds), "start",
			 whole(side->start > 0 ? side->start : NAN), "end",
			 whole(side->start > 0 ? side->end : NAN), "lost_samples",
			 whole((double)side->n_lost), "cut_stacks", whole((double)side->n_cut));
}

json_t *profile_ranking(const struct profile_summary *summary, size_t most, bool by_total)
{
	CLEANUP(profile_metrics_release) struct profile_metrics metrics = { 0 };
	json_t *notes = json_array();

	for (size_t i = 0; i < summary->notes.count; i++)
		json_array_append_new(notes, json_printable(summary->notes.items[i]));
	for (size_t i = 0; i < summary->n_functions; i++)
		if (text_equal(summary->functions[i].name, ANONYMOUS_MODULE) &&
		    summary->functions[i].self[SIDE_PROFILE] > summary->sides[SIDE_PROFILE].total / 10)
			json_array_append_new(
				notes,
				json_string(ANONYMOUS_MODULE
					    " is compiled at run time. For its names, run Node.js "
					    "with --perf-basic-prof, or Java with -XX:+DumpPerfMapAtExit."));
	compile_metrics(summary, &metrics, notes);

	json_t *ranking =
		json_pack("{si ss ss so so so}", "version", 1, "event", summary->types.items[summary->type],
			  "unit", summary->units.items[summary->type], "samples",
			  whole(samples_of(summary, summary->total_by_type, summary->type)), "metrics",
			  evaluate(summary, &metrics, summary->total_by_type), "notes", notes);

	json_object_set_new(ranking, "sort", json_string(by_total ? "total" : "self"));
	json_object_update_new(ranking, describe_side(&summary->sides[SIDE_PROFILE]));
	if (profile_has_baseline(summary)) {
		json_t *baseline = describe_side(&summary->sides[SIDE_BASELINE]);

		json_object_set_new(baseline, "scale", json_finite(profile_baseline_scale(summary)));
		json_object_set_new(ranking, "baseline", baseline);
	}
	json_object_set_new(ranking, "functions", rank_functions(summary, &metrics, most, by_total));
	json_object_set_new(ranking, "lines", rank_lines(summary, most));
	return ranking;
}
