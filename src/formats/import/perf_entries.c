/* The events and metrics in perf's JSON files. */

#include <inttypes.h>

#include "base/mem.h"
#include "formats/import/architecture.h"
#include "formats/import/perf.h"
#include "formats/import/spelling.h"

/* Formulas are searched name by name, so their size is bounded as the number of entries is. */
enum { MAX_FORMULA_BYTES = 1 << 20 };

const struct perf_field perf_fields[] = {
	{ "ConfigCode", "config" },   { "NodeType", "type" },
	{ "EventidCode", "eventid" }, { "UMask", "umask" },
	{ "CounterMask", "cmask" },   { "EdgeDetect", "edge" },
	{ "Invert", "inv" },          { NULL, NULL },
};

bool is_perf_entry(const json_t *entry)
{
	return json_object_get(entry, "EventName") || json_object_get(entry, "ArchStdEvent") ||
	       json_object_get(entry, "MetricName");
}

/* An object from each name in lower case to its entry. */
static json_t *index_by_name(const struct perf_files *files)
{
	json_t *index = json_object(), *entry;
	size_t k;

	for (size_t i = 0; i < files->count; i++) {
		json_array_foreach(files->items[i].entries, k, entry) {
			const char *name =
				member_text(entry, "EventName") ?: member_text(entry, "MetricName");
			CLEANUP(freep) char *key = xstrdup(name);

			if (key)
				json_object_set(index, text_lower(key), entry);
		}
	}
	return index;
}

/* For a folder that was copied out of its tree, and so has nothing for ArchStdEvent to refer to. */
static json_t *guess_standard_entry(const json_t *entry, const char *name)
{
	const struct event *common = common_event_by_name(name);
	const char *topdown = common_topdown_formula(name);

	if (topdown)
		return json_pack("{ss ss ss ss}", "MetricName", name, "MetricExpr", topdown, "MetricGroup",
				 "TopdownL1", "ScaleUnit", "1percent of slots");
	if (json_object_get(entry, "MetricExpr"))
		return json_pack("{ss}", "MetricName", name);
	if (common)
		return json_pack("{ss sI ss*}", "EventName", name, "EventCode", (json_int_t)common->code,
				 "BriefDescription", common->help);
	return json_object_get(entry, "EventCode") ? json_pack("{ss}", "EventName", name) : NULL;
}

/* The entry with what ArchStdEvent refers to filled in, or NULL after a warning. */
static json_t *complete_entry(struct reader *reader, json_t *entry, const json_t *standard)
{
	const char *name = member_text(entry, "ArchStdEvent");

	if (!name)
		return json_incref(entry);

	CLEANUP(freep) char *key = text_lower(xstrdup(name));
	json_t *base = json_object_get(standard, key);
	json_t *whole = base ? json_copy(base) : guess_standard_entry(entry, name);

	if (whole)
		json_object_update(whole, entry);
	else
		reader_warn(reader,
			    "ArchStdEvent '%s' is left out: no file at the top of the tree defines it. "
			    "Keep the folder under arch/arm64, with the JSON files there.",
			    name);
	return whole;
}

static const char *entry_help(const json_t *entry)
{
	return member_text(entry, "BriefDescription") ?: member_text(entry, "PublicDescription");
}

/* Returns NULL, or the key that has no number. */
static const char *read_terms(const json_t *entry, bool on_core, struct event *event, struct buf *terms)
{
	const struct perf_field *fields = perf_fields;
	const char *code_key = on_core && json_object_get(entry, "ConfigCode") ? "ConfigCode" : "EventCode";

	event->has_code = member_u64(entry, code_key, &event->code);
	if (!event->has_code &&
	    (json_object_get(entry, code_key) ||
	     !(json_object_get(entry, "ConfigCode") || json_object_get(entry, "EventidCode"))))
		return code_key;
	for (size_t i = 0; fields[i].key; i++) {
		uint64_t value;

		if (!json_object_get(entry, fields[i].key) || text_equal(fields[i].key, code_key))
			continue;
		if (!member_u64(entry, fields[i].key, &value))
			return fields[i].key;
		if (value || !on_core)
			buf_printf(terms, "%s%s=0x%" PRIx64, terms->length ? "," : "", fields[i].field,
				   value);
	}
	return member_text(entry, "Filter") ? "Filter" : NULL;
}

static char *event_help(const json_t *entry)
{
	const char *help = entry_help(entry), *errata = member_text(entry, "Errata");

	return errata ? xasprintf("%s%s%s", help ? help : "", help ? " " : "", errata) : xstrdup(help);
}

static void read_event(struct reader *reader, const json_t *entry)
{
	const char *name = member_text(entry, "EventName"), *unit = member_text(entry, "Unit");
	CLEANUP(freep) char *pmu = pmu_name_is_core(unit) ? NULL : pmu_name_to_glob(unit);
	CLEANUP(freep) char *help = event_help(entry);
	CLEANUP(buf_release) struct buf terms = { 0 };
	struct event event = { .name = (char *)name, .help = help, .pmu = pmu };
	const char *bad_key = read_terms(entry, !pmu, &event, &terms);

	if (bad_key) {
		reader_warn(reader, "event '%s' is left out: its \"%s\" is not a number that we can use.",
			    name, bad_key);
		return;
	}
	event.terms = terms.data;
	event.identifier = pmu ? (char *)member_text(entry, "Compat") : NULL;

	const struct event *earlier = table_find_event(reader->table, name);
	CLEANUP(freep) char *suffix = plain_name(unit ? unit : "core");
	CLEANUP(freep) char *qualified = xasprintf("%s.%s", name, suffix);

	if (earlier && !text_equal(earlier->pmu, pmu))
		event.name = qualified;
	else if (earlier && !event_same_encoding(earlier, &event))
		reader_warn(reader, "event '%s' has two codes; the later one is used.", name);
	table_put_event(reader->table, &event);
}

/* The value stays as the formula gives it, so a ScaleUnit of "100%" becomes the unit "x 100 = %". */
static char *read_unit(const char *scale_unit)
{
	if (!scale_unit)
		return NULL;

	char *unit;
	double factor = strtod(scale_unit, &unit);

	if (unit == scale_unit || factor == 1)
		return *unit ? xstrdup(unit) : NULL;
	return xasprintf("x %.*s = %s", (int)(unit - scale_unit), scale_unit, unit);
}

static void read_metric(struct reader *reader, const json_t *entry)
{
	struct metric *metric = reader_add_metric(reader, member_text(entry, "MetricName"),
						  member_text(entry, "MetricExpr"), entry_help(entry));
	CLEANUP(strings_release) struct strings groups = { 0 };

	if (!metric)
		return;
	metric->unit = read_unit(member_text(entry, "ScaleUnit"));
	strings_split(&groups, member_text(entry, "MetricGroup") ?: "", ";");
	for (size_t i = 0; i < groups.count; i++)
		metric_join_group(metric, groups.items[i]);
}

/* Adds each metric's entry to `metrics`, under its name. Without `metrics`, it reads the events alone. */
static void read_files(const struct reader *whole, const struct perf_files *files, const json_t *standard,
		       json_t *metrics)
{
	for (size_t i = 0; i < files->count; i++) {
		struct reader reader = *whole;
		json_t *given;
		size_t k;

		reader.path = files->items[i].path;
		json_array_foreach(files->items[i].entries, k, given) {
			json_auto_t *entry = complete_entry(&reader, given, standard);
			const char *metric = member_text(entry, "MetricName");

			if (member_text(entry, "EventName"))
				read_event(&reader, entry);
			else if (entry && !metric)
				reader_warn(&reader,
					    "entry %zu is left out: it has no EventName or MetricName.",
					    k + 1);
			if (metric && metrics) {
				read_metric(&reader, entry);
				json_object_set(metrics, metric, entry);
			}
		}
	}
}

static int resolve_formulas(struct reader *reader, const json_t *entries, const struct table *spare)
{
	size_t bytes = 0;

	for (size_t i = 0; i < reader->table->n_metrics; i++) {
		struct metric *metric = &reader->table->metrics[i];
		const json_t *entry = json_object_get(entries, metric->name);
		struct perf_scope scope = { .table = reader->table,
					    .spare = spare,
					    .unit = member_text(entry, "Unit"),
					    .compat = member_text(entry, "Compat") };

		bytes += strlen(metric->formula);
		if (bytes > MAX_FORMULA_BYTES)
			return reader_fail(reader,
					   "has more than 1 MiB of formulas. Keep those that you need.");

		CLEANUP(freep) char *written = metric->formula;

		metric->formula = perf_resolve_formula(&scope, written);
	}
	return 0;
}

static size_t count_entries(const struct perf_files *files)
{
	size_t count = 0;

	for (size_t i = 0; i < files->count; i++)
		count += json_array_size(files->items[i].entries);
	return count;
}

int perf_read_entries(struct reader *reader, const struct perf_files *files,
		      const struct perf_files *standard, const struct perf_files *nearby)
{
	int r = reader_check_size(reader,
				  MAX(count_entries(files), count_entries(standard) + count_entries(nearby)));

	if (r < 0)
		return r;

	json_auto_t *standard_index = index_by_name(standard);
	json_auto_t *metrics = json_object();
	CLEANUP(table_freep) struct table *spare = table_new();
	struct reader spare_reader = { .table = spare };

	read_files(reader, files, standard_index, metrics);
	if (!reader->table->n_metrics)
		return 0;
	read_files(&spare_reader, standard, standard_index, NULL);
	read_files(&spare_reader, nearby, standard_index, NULL);
	return resolve_formulas(reader, metrics, spare);
}
