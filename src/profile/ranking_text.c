#include <time.h>

#include "base/json.h"
#include "profile/ranking.h"

enum { MOST_LINES = 10, NARROWEST_METRIC = 8 };

static void print_side(const json_t *ranking, const json_t *side, FILE *stream)
{
	double total = json_number_at(side, "total"), seconds = json_number_at(side, "seconds");
	time_t start = (time_t)json_integer_value(json_object_get(side, "start"));
	const char *unit = json_text_at(ranking, "unit"), *event = json_text_at(ranking, "event");
	struct tm parts;
	char when[64];

	if (text_equal(unit, "nanoseconds"))
		fprintf(stream, "%.3f s of %s", total * 1e-9,
			text_equal(event, TYPE_CLOCK) ? "CPU time" : event);
	else if (text_equal(unit, "count"))
		fprintf(stream, "%.0f %s", total, event);
	else
		fprintf(stream, "%.0f %s of %s", total, unit, event);
	if (!isnan(seconds))
		fprintf(stream, " in %.1f s", seconds);
	if (start && localtime_r(&start, &parts) && strftime(when, sizeof(when), "%F %T %Z", &parts))
		fprintf(stream, " from %s", when);
	if (!isnan(json_number_at(side, "samples")))
		fprintf(stream, "; %.0f samples", json_number_at(side, "samples"));
	fprintf(stream, "; %.0f lost\n", json_number_at(side, "lost_samples"));
}

/* Without `values` it prints their names. */
static void print_metrics(const json_t *ranking, const json_t *values, FILE *stream)
{
	const char *name;
	json_t *overall;

	json_object_foreach(json_object_get(ranking, "metrics"), name, overall) {
		int width = (int)MAX(strlen(name), NARROWEST_METRIC);

		if (values && !isnan(json_number_at(values, name)))
			fprintf(stream, "  %*.3g", width, json_number_at(values, name));
		else
			fprintf(stream, "  %*s", width, values ? "-" : name);
	}
}

static void print_functions(const json_t *ranking, FILE *stream)
{
	bool has_baseline = json_object_get(ranking, "baseline");
	const char *change =
		text_equal(json_text_at(ranking, "sort"), "total") ? "total_change" : "self_change";
	json_t *function;
	size_t i;

	fprintf(stream, "\n%s%6s  %6s", has_baseline ? " change  " : "", "self", "total");
	print_metrics(ranking, NULL, stream);
	fputs("  function\n", stream);
	json_array_foreach(json_object_get(ranking, "functions"), i, function) {
		const char *module = json_text_at(function, "module"), *name = json_text_at(function, "name");

		if (has_baseline)
			fprintf(stream, "%+6.1f%%  ", 100 * json_number_at(function, change));
		fprintf(stream, "%5.1f%%  %5.1f%%", 100 * json_number_at(function, "self_share"),
			100 * json_number_at(function, "total_share"));
		print_metrics(ranking, json_object_get(function, "metrics"), stream);
		if (*module && *name != '[')
			fprintf(stream, *module == '[' ? "  %s  %s\n" : "  %s  (%s)\n", name, module);
		else
			fprintf(stream, "  %s\n", name);
	}
}

void profile_ranking_print(const json_t *ranking, FILE *stream)
{
	const json_t *baseline = json_object_get(ranking, "baseline");
	json_t *item;
	size_t i;

	print_side(ranking, ranking, stream);
	if (baseline) {
		fputs("against ", stream);
		print_side(ranking, baseline, stream);
		fputs("A change is a share of the baseline's total", stream);
		fprintf(stream,
			json_number_at(baseline, "scale") == 1 ? ".\n" : ", once that is scaled by %.3g.\n",
			json_number_at(baseline, "scale"));
	}
	print_functions(ranking, stream);
	json_array_foreach(json_object_get(ranking, "lines"), i, item)
		if (i < MOST_LINES)
			fprintf(stream, "%s%5.1f%%  %s:%.0f  %s\n", i ? "" : "\n  self  line\n",
				100 * json_number_at(item, "self_share"),
				basename(json_text_at(item, "file")), json_number_at(item, "line"),
				json_text_at(item, "function"));
	json_array_foreach(json_object_get(ranking, "notes"), i, item)
		fprintf(stream, "%sNote: %s\n", i ? "" : "\n", json_string_value(item));
}
