#include "run/compare.h"

#include "base/json.h"
#include "base/mem.h"
#include "run/recording.h"
#include "table/vocabulary.h"

struct percent percent_of(double share)
{
	struct percent percent;
	double size = fabs(100 * share);
	int digits = size < 1e6 && size >= 99.95 ? 0 : size < 0.995 && size >= 0.005 ? 2 : 1;

	snprintf(percent.text, sizeof(percent.text), size < 1e6 ? "%+.*f%%" : "%+.*g%%", digits,
		 size < 0.005 ? 0 : 100 * share);
	return percent;
}

json_t *means_compare(const struct mean *a, const struct mean *b, double margin)
{
	double difference = b->value - a->value, half = difference_margin(a, b);
	/* From 0 to 0 is no change, and from 0 to anything else has no relative size. */
	double base = a->value == 0 && difference == 0 && !(half > 0) ? 1 : fabs(a->value);
	double change = difference / base, low = (difference - half) / base,
	       high = (difference + half) / base;
	const char *verdict = low > -margin && high < margin ? "same"
			      : difference > half            ? "higher"
			      : -difference > half           ? "lower"
							     : "unknown";
	json_t *result = json_pack("{so so so so so ss}", "a", json_finite(a->value), "b",
				   json_finite(b->value), "change", json_finite(change), "low",
				   json_finite(low), "high", json_finite(high), "verdict", verdict);

	/* The interval shrinks with the root of the data, until it excludes 0 or fits the margin. */
	if (text_equal(verdict, "unknown"))
		json_object_set_new(
			result, "more_data",
			json_finite(ceil(pow(half / base / fmax(fabs(change), margin - fabs(change)), 2))));
	return result;
}

static bool facts_differ(const struct run *a, const struct run *b, const char *fact)
{
	return run_fact(a, fact) && run_fact(b, fact) && !text_equal(run_fact(a, fact), run_fact(b, fact));
}

/* The kernel's own, and those that the architecture defines to the last count. */
static bool means_the_same_on_all_cores(const struct measure *measure)
{
	static const char *const events[] = { "cpu_cycles",          "inst_retired",     "br_retired",
					      "br_mis_pred_retired", "context_switches", "cpu_migrations",
					      "page_faults",         "major_faults",     "task-clock" };

	if (measure->kind != MEASURE_EVENT)
		return vocabulary_find(measure->name) >= 0 || text_equal(measure->name, ELAPSED_METRIC) ||
		       text_after(measure->name, "memory_");
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (text_equal(measure->name, events[i]))
			return true;
	return false;
}

static const char *why_not_compared(const struct run *a, const struct run *b, const struct measure *measure,
				    const struct measure *other)
{
	const char *kind = measure->kind == MEASURE_EVENT ? "events" : "metrics";
	const json_t *one = json_object_get(json_object_get(a->definitions, kind), measure->name);
	const json_t *two = json_object_get(json_object_get(b->definitions, kind), measure->name);
	bool is_standard = measure->kind != MEASURE_EVENT && vocabulary_find(measure->name) >= 0;

	if (!other)
		return "only in A";
	if (facts_differ(a, b, "modes") && !text_equal(measure->name, ELAPSED_METRIC))
		return "one run counted user time only";
	if (facts_differ(a, b, "core"))
		return means_the_same_on_all_cores(measure) ? NULL : "its meaning differs between cores";
	return one && two && !is_standard && !json_equal(one, two) ? "the configs define it differently"
								   : NULL;
}

static void compare_measures(const struct run *a, const struct run *b, double margin, bool has_totals,
			     json_t *result)
{
	json_t *left_out = json_object_get(result, "not_compared");

	for (size_t i = 0; i < a->n_measures; i++) {
		const struct measure *measure = a->measures[i],
				     *other = run_find(b, measure->name, measure->kind == MEASURE_EVENT);
		const char *why = why_not_compared(a, b, measure, other);
		struct mean one = measure_mean(a, measure, has_totals),
			    two = why ? one : measure_mean(b, other, has_totals);

		if (!why && !isfinite(one.value + two.value))
			why = isnan(run_seconds(a) + run_seconds(b)) ? "a run's length is not known"
								     : "a run has no value";
		if (why)
			json_object_set_new(left_out, measure->name, json_string(why));
		else
			json_object_set_new(json_object_get(result, measure->kind == MEASURE_EVENT
									    ? "events"
									    : "metrics"),
					    measure->name, means_compare(&one, &two, margin));
	}
	for (size_t i = 0; i < b->n_measures; i++)
		if (!run_find(a, b->measures[i]->name, b->measures[i]->kind == MEASURE_EVENT))
			json_object_set_new(left_out, b->measures[i]->name, json_string("only in B"));
}

static json_t *host_differences(const struct run *a, const struct run *b)
{
	json_t *differences = json_object(), *value;
	const char *fact;

	json_object_foreach(a->host, fact, value)
		if (facts_differ(a, b, fact))
			json_object_set_new(differences, fact,
					    json_pack("{sO ss}", "a", value, "b", run_fact(b, fact)));
	return differences;
}

static json_t *notes_of(const struct run *a, const struct run *b)
{
	const struct run *runs[] = { a, b };
	json_t *notes = json_array();

	if (!a->has_repeats || !b->has_repeats)
		json_array_append_new(notes, json_string("One recording cannot show run-to-run noise: its "
							 "interval covers only the variation within it. "
							 "For that, compare two folders of recordings, or "
							 "use 'pmuctl stat --repeat'."));
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		if (runs[i]->has_repeats && runs[i]->n_rows < 2 && runs[i]->stated_repeats < 2)
			json_array_append_new(notes,
					      json_sprintf("%c is a single run, which cannot show run-to-run "
							   "noise. Use 'pmuctl stat --repeat 10'.",
							   "AB"[i]));
		if (runs[i]->has_command && !runs[i]->is_whole)
			json_array_append_new(
				notes, json_sprintf("%c does not cover its command to the end, so events "
						    "are compared by the second, and not in total.",
						    "AB"[i]));
		if (runs[i]->exit_status)
			json_array_append_new(notes, json_sprintf("The command of %c ended with status %d.",
								  "AB"[i], runs[i] -> exit_status));
		for (size_t k = 0; k < runs[i]->notes.count && (i == 0 || !text_equal(a->name, b->name)); k++)
			json_array_append_new(notes, json_printable(runs[i]->notes.items[k]));
	}
	return notes;
}

static json_t *side_of(const struct run *run)
{
	return json_pack("{so sI so si sb sb}", "file", json_printable(run->name),
			 run->has_repeats ? "repeats" : "intervals",
			 (json_int_t)MAX(run->n_rows, run->stated_repeats), "seconds",
			 json_finite(run_seconds(run)), "exit_status", run->exit_status, "command",
			 run->has_command, "whole", run->is_whole);
}

json_t *runs_compare(const struct run *a, const struct run *b, double margin)
{
	bool has_totals = a->is_whole && b->is_whole;
	json_t *result = json_pack("{ss so so sf ss s{} s{} s{} so so}", "summary", "", "a", side_of(a), "b",
				   side_of(b), "margin", margin, "events_per", has_totals ? "run" : "second",
				   "metrics", "events", "not_compared", "hosts", host_differences(a, b),
				   "notes", notes_of(a, b));

	compare_measures(a, b, margin, has_totals, result);
	comparison_explain(result);
	/* Intervals cannot show how much a command's length varies. */
	if (has_totals && !(a->has_repeats && b->has_repeats))
		json_object_set_new(result, "summary",
				    json_sprintf("%s That is from a single run, and another may differ.",
						 json_text_at(result, "summary")));
	return result;
}
