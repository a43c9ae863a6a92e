#include "run/report.h"

#include "analysis/readings.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/page.h"
#include "run/compare.h"
#include "run/findings.h"

EMBED_FILE(report_page_html, "src/run/viewer/page.html");
EMBED_FILE(report_page_css, "src/run/viewer/page.css");
EMBED_FILE(report_chart_library_js, CHART_JS);
EMBED_FILE(report_elements_js, "src/run/viewer/elements.js");
EMBED_FILE(report_charts_js, "src/run/viewer/charts.js");
EMBED_FILE(report_sections_js, "src/run/viewer/sections.js");

enum { MOST_POINTS = 360, MOST_CGROUPS = 100 };

static size_t rows_per_point(const struct run *run)
{
	return (run->n_rows + MOST_POINTS - 1) / MOST_POINTS;
}

/* The end of each point: seconds from the start, or the repeat's number. */
static json_t *times_of(const struct run *run)
{
	json_t *times = json_array();

	for (size_t row = 0, step = rows_per_point(run); row < run->n_rows; row += step) {
		size_t end = MIN(row + step, run->n_rows);

		json_array_append_new(times,
				      json_real(run->has_repeats ? (double)end : run->rows[end - 1].end));
	}
	return times;
}

static void add_points(const struct run *run, const struct measure *measure, json_t *entry)
{
	json_t *values = json_array(), *margins = json_array();

	for (size_t row = 0, step = rows_per_point(run); row < run->n_rows; row += step) {
		struct cell sum = measure_sum(measure, row, row + step);

		json_array_append_new(values, json_finite(sum.numerator / sum.denominator));
		json_array_append_new(margins, json_finite(DEVIATIONS_IN_MARGIN * sqrt((double)sum.variance) /
							   sum.denominator));
	}
	json_object_set_new(entry, "values", values);
	json_object_set_new(entry, "margins", margins);
}

static json_t *measures_of(const struct run *run, bool are_events, bool has_totals)
{
	json_t *entries = json_object();

	for (size_t i = 0; i < run->n_measures; i++) {
		const struct measure *measure = run->measures[i];
		int word = vocabulary_find(measure->name);

		if ((measure->kind == MEASURE_EVENT) != are_events)
			continue;

		struct mean mean = measure_mean(run, measure, has_totals);
		const json_t *info = are_events ? NULL : json_object_get(run->metrics, measure->name);
		json_t *entry = json_pack(
			"{so so ss* ss*}", "value", json_finite(mean.value), "margin",
			json_finite(mean_margin(&mean)), "unit", json_text_at(info, "unit"), "help",
			word >= 0 && !are_events ? vocabulary[word].help : json_text_at(info, "help"));

		if (!are_events)
			add_points(run, measure, entry);
		json_object_set_new(entries, measure->name, entry);
	}
	return entries;
}

static int compare_by_number(const void *a, const void *b)
{
	return strverscmp(((const struct run_part *)a)->name, ((const struct run_part *)b)->name);
}

static json_t *parts_of(const struct run *run, const struct run_parts *parts)
{
	bool are_cpus = parts == &run->cpus;
	double seconds = run_seconds(run);
	CLEANUP(freep) struct run_part *sorted = run_parts_sorted(parts, are_cpus ? compare_by_number : NULL);
	json_t *entries = json_array();

	for (size_t i = 0; i < (are_cpus ? parts->count : MIN(parts->count, MOST_CGROUPS)); i++) {
		const double *counts = sorted[i].counts;

		if (counts[WORK_CYCLES] > 0 || (are_cpus && counts[WORK_CYCLES] == 0))
			json_array_append_new(
				entries,
				json_pack(
					"{so so so so so}", "name", json_printable(sorted[i].name),
					"cycles_per_second", json_finite(counts[WORK_CYCLES] / seconds),
					"ipc", json_finite(counts[WORK_INSTRUCTIONS] / counts[WORK_CYCLES]),
					"backend_stall_ratio",
					json_finite(counts[WORK_STALLS] / counts[WORK_CYCLES]),
					"last_level_mpki",
					json_finite(1000 * counts[WORK_MISSES] / counts[WORK_INSTRUCTIONS])));
	}
	return entries;
}

static json_t *run_json(const struct run *run, bool has_totals)
{
	json_t *notes = json_array();

	for (size_t i = 0; i < run->notes.count; i++)
		json_array_append_new(notes, json_printable(run->notes.items[i]));
	return json_pack("{so so so sb sO so so so so so so so}", "file", json_printable(run->name),
			 "started", json_finite(run->started ?: NAN), "seconds",
			 json_finite(run_seconds(run)), "has_repeats", run->has_repeats, "host", run->host,
			 "findings", run_findings(run), "notes", notes, "times", times_of(run), "metrics",
			 measures_of(run, false, has_totals), "events", measures_of(run, true, has_totals),
			 "cpus", parts_of(run, &run->cpus), "cgroups", parts_of(run, &run->cgroups));
}

json_t *runs_report(struct run *const *runs, size_t count)
{
	json_t *entries = json_array(), *comparisons = json_array(), *findings = json_array();
	bool has_totals = true;

	for (size_t i = 0; i < count; i++)
		has_totals &= runs[i]->is_whole;
	for (size_t i = 0; i < count; i++) {
		json_array_append_new(entries, run_json(runs[i], has_totals));
		if (i == 0)
			continue;

		json_t *comparison = runs_compare(runs[0], runs[i], DEFAULT_MARGIN);

		comparison_findings(comparison, findings);
		json_array_append_new(comparisons, comparison);
	}
	return json_pack("{so ss so so}", "findings", findings, "events_per", has_totals ? "run" : "second",
			 "runs", entries, "comparisons", comparisons);
}

void report_write_page(const json_t *report, FILE *stream)
{
	page_write_whole(report_page_html, (const char *const[]){ report_page_css, NULL }, report,
			 (const char *const[]){ report_chart_library_js, report_elements_js, report_charts_js,
						report_sections_js, NULL },
			 stream);
}
