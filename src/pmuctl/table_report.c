#include "pmuctl/table_report.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/mem.h"
#include "plan/accuracy.h"
#include "plan/planner.h"
#include "table/cores.h"
#include "table/uncore.h"

enum { WIDEST_NAME = 44, NARROWEST_CODE = 12 };
enum { SERIES_PER_EVENT = 2, SERIES_PER_METRIC = 5, SERIES_PER_CORE_TYPE = 4 };
enum { SERIES_PER_UNCORE_PMU = 3, USUAL_UNCORE_COUNTERS = 4 };

PRINTF(2, 0) static void add_line(struct buf *line, const char *format, va_list arguments)
{
	CLEANUP(freep) char *text = xvasprintf(format, arguments);
	size_t length = strlen(text);

	while (length > 0 && text[length - 1] == ' ')
		text[--length] = '\0';
	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	text_add_printable(line, text);
}

void report_line(const char *format, ...)
{
	CLEANUP(buf_release) struct buf line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	add_line(&line, format, arguments);
	va_end(arguments);
	puts(buf_text(&line));
}

json_t *report_text(const char *format, ...)
{
	CLEANUP(buf_release) struct buf line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	add_line(&line, format, arguments);
	va_end(arguments);
	return json_string(buf_text(&line));
}

json_t *report_start(bool wanted, const struct table *table, const struct core_identity *core)
{
	CLEANUP(freep) char *name = core_name(core);

	if (wanted)
		return json_pack("{s:s, s:s?}", "core", name, "table", table->name);
	report_line("Core %s, table %s", name, table->name);
	return NULL;
}

void report_finish(json_t *json)
{
	if (!json)
		return;
	json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(json);
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static bool is_found(const char *search, const char *name, const char *definition, const char *help)
{
	CLEANUP(strings_release) struct strings words = { 0 };

	strings_split(&words, or_empty(search), " ");
	for (size_t i = 0; i < words.count; i++)
		if (!strcasestr(name, words.items[i]) && !strcasestr(definition, words.items[i]) &&
		    !strcasestr(or_empty(help), words.items[i]))
			return false;
	return true;
}

/* A new array under `key`; NULL for text. */
static json_t *add_array(json_t *json, const char *key)
{
	if (json)
		json_object_set_new(json, key, json_array());
	return json_object_get(json, key);
}

static json_t *names_to_json(const struct strings *names)
{
	json_t *array = json_array();

	for (size_t i = 0; i < names->count; i++)
		json_array_append_new(array, json_string(names->items[i]));
	return array;
}

static char *join(const struct strings *names)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < names->count; i++)
		buf_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
	return buf_take(&text);
}

static char *describe_encoding(const struct event *event)
{
	struct buf text = { 0 };

	if (event->pmu)
		buf_printf(&text, "%s/", event->pmu);
	if (event->has_code)
		buf_printf(&text, "0x%" PRIx64 "%s", event->code, event->terms ? "," : "");
	buf_printf(&text, "%s%s", or_empty(event->terms), event->pmu ? "/" : "");
	if (event->mode != EVENT_MODE_ALL)
		buf_printf(&text, " %s", event_mode_name(event->mode));
	return buf_take(&text);
}

static json_t *event_to_json(const struct event *event)
{
	json_t *object = json_pack("{s:s, s:o*, s:s*, s:s*, s:s, s:b, s:s*}", "name", event->name, "code",
				   event->has_code ? json_sprintf("0x%" PRIx64, event->code) : NULL, "pmu",
				   event->pmu, "terms", event->terms, "mode", event_mode_name(event->mode),
				   "counted", event->counted, "help", event->help);

	if (event->counter_mask)
		json_object_set_new(object, "counter_mask", json_sprintf("0x%" PRIx32, event->counter_mask));
	return object;
}

void report_events(const struct table *table, const char *search, json_t *json)
{
	json_t *array = add_array(json, "events");
	int width = 0, code_width = NARROWEST_CODE;

	for (size_t i = 0; i < table->n_events; i++) {
		CLEANUP(freep) char *encoding = describe_encoding(&table->events[i]);

		width = MAX(width, (int)strnlen(table->events[i].name, WIDEST_NAME));
		code_width = MAX(code_width, (int)strnlen(encoding, WIDEST_NAME));
	}
	if (!json)
		report_line("%-*s  %-*s  %s", width, "EVENT", code_width, "CODE", "DESCRIPTION");
	for (size_t i = 0; i < table->n_events; i++) {
		const struct event *event = &table->events[i];
		CLEANUP(freep) char *encoding = describe_encoding(event);

		if (!is_found(search, event->name, encoding, event->help))
			continue;
		if (json)
			json_array_append_new(array, event_to_json(event));
		else
			report_line("%-*s  %-*s  %s", width, event->name, code_width, encoding,
				    or_empty(event->help));
	}
}

static bool is_in_any(const struct metric *metric, const struct strings *sets)
{
	for (size_t i = 0; sets && i < sets->count; i++)
		if (metric_in_set(metric, sets->items[i]))
			return true;
	return !sets || sets->count == 0;
}

void report_metrics(const struct table *table, const struct strings *sets, const char *search, json_t *json)
{
	json_t *array = add_array(json, "metrics");

	for (size_t i = 0; i < table->n_metrics; i++) {
		const struct metric *metric = &table->metrics[i];
		CLEANUP(freep) char *its_sets = join(&metric->sets);

		if (!is_in_any(metric, sets) ||
		    !is_found(search, metric->name, metric->formula, metric->help))
			continue;
		if (json) {
			json_array_append_new(array,
					      json_pack("{s:s, s:s, s:s*, s:o, s:s*, s:s*}", "name",
							metric->name, "formula", metric->formula, "weight",
							metric->weight, "sets", names_to_json(&metric->sets),
							"unit", metric->unit, "help", metric->help));
			continue;
		}
		report_line("%s = %s", metric->name, metric->formula);
		report_line("    [%s] %s", *its_sets || !metric->from_config ? its_sets : SET_DEFAULT,
			    or_empty(metric->help));
	}
}

static void report_groups(const struct selection *selection, const struct plan *plan, json_t *json)
{
	json_t *array = add_array(json, "groups");

	for (size_t i = 0; i < plan->n_groups; i++) {
		CLEANUP(strings_release) struct strings names = { 0 };

		for (size_t j = 0; j < plan->groups[i].n_events; j++)
			strings_add(&names, selection->events[plan->groups[i].events[j]]->name);

		CLEANUP(freep) char *text = join(&names);

		if (json)
			json_array_append_new(array, names_to_json(&names));
		else
			report_line("Group %zu: %s", i + 1, text);
	}
}

/* Returns how many there are. */
static size_t report_grouping(const struct selection *selection, const struct plan *plan,
			      enum plan_grouping grouping, json_t *json)
{
	static const struct {
		const char *key, *title;
	} kinds[] = {
		[PLAN_TOGETHER] = { "together", "Metrics" },
		[PLAN_SPLIT] = { "split", "Split over several groups, so less exact" },
		[PLAN_UNCOUNTED] = { "uncounted", "Not counted, for lack of a counter" },
	};
	CLEANUP(strings_release) struct strings names = { 0 };

	for (size_t i = 0; i < selection->n_metrics; i++)
		if (plan->grouping[i] == grouping)
			strings_add(&names, selection->metrics[i].metric->name);

	CLEANUP(freep) char *text = join(&names);

	if (json)
		json_object_set_new(json, kinds[grouping].key, names_to_json(&names));
	else if (names.count)
		report_line("%s: %s", kinds[grouping].title, text);
	return names.count;
}

static void report_omissions(const struct selection *selection, json_t *json)
{
	json_t *array = add_array(json, "omitted");

	for (size_t i = 0; i < selection->n_omissions; i++) {
		const struct omission *omission = &selection->omissions[i];

		if (json)
			json_array_append_new(array, json_pack("{s:s, s:s}", "name", omission->name, "reason",
							       omission->reason));
		else if (!omission->is_undefined)
			report_line("Left out: %s: %s", omission->name, omission->reason);
	}
}

static void report_other_pmus(const struct table *table)
{
	size_t elsewhere = 0;

	for (size_t i = 0; i < table->n_events; i++)
		elsewhere += table->events[i].pmu != NULL;
	if (elsewhere)
		report_line("Events of other PMUs (%zu) are planned apart: name one with --pmu.", elsewhere);
}

static void report_accuracy(const struct plan *plan, json_t *json)
{
	static const int sizes[] = { 2, 16, 192 };
	json_t *array = add_array(json, "expected_errors");

	for (size_t i = 0; plan->n_turns > 1 && i < ARRAY_SIZE(sizes); i++) {
		int64_t slice_ns = accuracy_auto_slice_ns(plan, (size_t)sizes[i]);
		double error = accuracy_expected_error(plan, (size_t)sizes[i], slice_ns);

		if (json)
			json_array_append_new(array,
					      json_pack("{si sf sf}", "cpus", sizes[i], "slice_seconds",
							ns_to_seconds(slice_ns), "miss_rate_error", error));
		else
			report_line("On %d CPUs, in slices of %.0f ms, expect five-minute miss rates within "
				    "%.1f%%",
				    sizes[i], (double)slice_ns / NS_PER_MS, 100 * error);
	}
}

int report_plan(const struct table *table, const struct core_identity *core,
		const struct selection *selection, unsigned counters, json_t *json, struct error *error)
{
	for (size_t i = 0; core && i < selection->n_events; i++) {
		if (core_check_code(core, selection->events[i], error) < 0) {
			error_prefix(error, "event %s", selection->events[i]->name);
			return -ERANGE;
		}
	}
	if (!counters)
		counters = core ? core_usual_counters(core) - (core_usual_counters(core) >= 6)
				: USUAL_UNCORE_COUNTERS;

	CLEANUP(plan_freep) struct plan *plan = plan_new(selection, counters);

	report_groups(selection, plan, json);

	size_t n_metrics = report_grouping(selection, plan, PLAN_TOGETHER, json);

	n_metrics += report_grouping(selection, plan, PLAN_SPLIT, json);
	report_grouping(selection, plan, PLAN_UNCOUNTED, json);
	report_omissions(selection, json);
	if (core)
		report_accuracy(plan, json);
	if (core && !json)
		report_other_pmus(table);

	size_t series = SERIES_PER_EVENT * selection->n_events + SERIES_PER_METRIC * n_metrics +
			(core ? SERIES_PER_CORE_TYPE : SERIES_PER_UNCORE_PMU);

	/* An estimate also has a margin. */
	for (size_t i = 0; i < selection->n_metrics; i++)
		series += plan->grouping[i] != PLAN_UNCOUNTED &&
			  !plan_is_exact(plan, &selection->metrics[i]) &&
			  (core || selection->metrics[i].metric->from_config ||
			   memory_traffic_of(selection->metrics[i].metric) < 0);
	/* A total of bytes takes the place of a built-in metric's series, and is added to a config's. */
	for (size_t i = 0; !core && i < selection->n_metrics; i++)
		if (memory_traffic_of(selection->metrics[i].metric) >= 0)
			series = series + 1 -
				 (selection->metrics[i].metric->from_config ? 0 : SERIES_PER_METRIC);

	if (json) {
		json_object_set_new(json, "counters", json_integer(counters));
		json_object_set_new(json, "series", json_integer((json_int_t)series));
	} else {
		report_line("%zu group%s on %u counter%s; %zu event%s, %zu metric%s; %zu series%s",
			    plan->n_groups, plural_s(plan->n_groups), counters, plural_s(counters),
			    selection->n_events, plural_s(selection->n_events), n_metrics,
			    plural_s(n_metrics), series,
			    core ? ", and 2 more for each CPU" : " for each such PMU");
	}
	return 0;
}
