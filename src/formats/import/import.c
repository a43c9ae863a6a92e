#include "formats/import/import.h"

#include <strings.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/outage.h"
#include "formats/import/reader.h"
#include "table/builtin.h"
#include "table/read.h"

static import_plist_reader *plist_reader;

void import_set_plist_reader(import_plist_reader *reader)
{
	plist_reader = reader;
}

static int refuse_schema(struct reader *reader, json_t *root)
{
	(void)root;
	return reader_fail(reader, "is a JSON Schema, not an event table. Give a file that it describes.");
}

static int refuse_mesh(struct reader *reader, json_t *root)
{
	(void)root;
	return reader_fail(reader, "is Arm's telemetry for a CMN mesh, which is not read. "
				   "Give a core's file, or Linux's arm/cmn/sys folder for the mesh.");
}

static int refuse_other_arm_data(struct reader *reader, json_t *root)
{
	return reader_fail(
		reader,
		"is Arm's list of \"%s\", not an event table. Give a file of the pmu/ folder beside it.",
		member_text(root, "_type"));
}

static int refuse_array(struct reader *reader, json_t *root)
{
	return reader_fail(reader,
			   "is %s, not an event table. The entries of perf's have EventName, ArchStdEvent or "
			   "MetricName, and those of APerf's have nrs and drs.",
			   json_array_size(root) ? "an array of something else" : "an empty array");
}

typedef int json_reader(struct reader *reader, json_t *root);

static json_reader *recognise_array(json_t *root)
{
	json_t *entry;
	size_t i;

	json_array_foreach(root, i, entry) {
		if (is_perf_entry(entry))
			return read_perf_file;
		if (json_object_get(entry, "nrs") || json_object_get(entry, "drs"))
			return read_aperf_legacy;
	}
	return refuse_array;
}

/* Our own format without its "version" has the same two keys, but objects under them. */
static bool is_aperf(json_t *root)
{
	const char *section_name, *name;
	json_t *section, *value;
	bool has_text = false;

	json_object_foreach(root, section_name, section) {
		if (!text_equal(section_name, "events") && !text_equal(section_name, "metrics"))
			return false;
		if (!json_is_object(section))
			return false;
		json_object_foreach(section, name, value) {
			if (json_is_object(value))
				return false;
			has_text |= json_is_string(value);
		}
	}
	return has_text;
}

/* NULL leaves the document to the reader of our own format. */
static json_reader *recognise(json_t *root)
{
	if (json_is_array(root))
		return recognise_array(root);
	if (json_object_get(root, "product_configuration"))
		return json_object_get(root, "components") ? refuse_mesh : read_arm_telemetry;
	if (member_text(root, "_type"))
		return strcasecmp(member_text(root, "_type"), "Events") == 0 ? read_arm_events
									     : refuse_other_arm_data;
	if (json_object_get(root, "version"))
		return NULL;
	if (json_object_get(root, "$defs") || json_object_get(root, "definitions") ||
	    json_object_get(root, "properties") || json_object_get(root, "allOf"))
		return refuse_schema;
	return is_aperf(root) ? read_aperf : NULL;
}

static int read_json(struct reader *reader, const struct buf *text)
{
	json_auto_t *root = NULL;
	int r = reader_parse_json(reader, text, &root);

	if (r == 0) {
		json_reader *read = recognise(root);

		return read ? read(reader, root) : IMPORT_NOT_FOREIGN;
	}
	root = json_loadb(buf_text(text), text->length, 0, NULL);
	return root && recognise(root) ? r : IMPORT_NOT_FOREIGN;
}

static int read_plist(struct reader *reader, const struct buf *bytes)
{
	if (!plist_reader)
		return reader_fail(reader,
				   "is an Apple plist, which only pmuctl reads. "
				   "Run 'pmuctl convert %s --to own -o table.json' and give table.json.",
				   reader->path);
	return plist_reader(reader, bytes);
}

static int read_file(struct reader *reader, const struct buf *bytes, const struct core_identity *core)
{
	if (text_after(buf_text(bytes), "bplist"))
		return read_plist(reader, bytes);

	CLEANUP(buf_release) struct buf text = { 0 };

	buf_add(&text, buf_text(bytes), bytes->length);

	int r = file_decode_text(reader->path, &text, reader->error);

	if (r < 0)
		return r;

	const char *start = buf_text(&text) + strspn(buf_text(&text), " \t\n");

	if (*start == '<' && strstr(start, "<plist"))
		return read_plist(reader, &text);
	if (is_perf_mapfile(start))
		return read_perf_mapfile(reader, buf_text(&text), core);
	return read_json(reader, &text);
}

/* So that whatever is imported can be written in our format, and read again. */
static void drop_bad_entries(struct reader *reader)
{
	struct table *table = reader->table;

	for (size_t i = table->n_events; i-- > 0;) {
		const struct event *event = &table->events[i];
		const char *fault = name_fault(event->name);

		if (event->identifier && !is_regular_expression(event->identifier))
			fault = "its \"Compat\" must be a short regular expression without braces or "
				"backslashes";
		if (fault) {
			reader_warn(reader, "event '%.64s' is left out: %s.", event->name, fault);
			table_remove_event(table, event->name);
		}
	}
	for (size_t i = table->n_metrics; i-- > 0;) {
		const char *name = table->metrics[i].name, *fault = name_fault(name);

		if (fault) {
			reader_warn(reader, "metric '%.64s' is left out: %s.", name, fault);
			table_remove_metric(table, name);
		}
	}
}

/* A file that says nothing of the core's metrics adds to the built-in table, and a mere list is counted. */
static void settle_role(const struct reader *reader)
{
	struct table *table = reader->table;
	bool has_core_events = false;

	for (size_t i = 0; i < table->n_events; i++) {
		struct event *event = &table->events[i];
		/* It only joins two counters, and Linux never runs a group that holds it. */
		bool is_chain = !event->pmu && text_equal(event->name, "chain");

		has_core_events |= !event->pmu;
		event->counted = table->n_metrics == 0 && !reader->is_for_all_cores && !is_chain;
	}
	if (table->n_events && (!table->n_metrics || !has_core_events))
		table->extends = xstrdup(EXTENDS_AUTO);
}

/* Arm's file names one revision, and serves those that share a built-in table with it. */
static void settle_cores(struct table *table)
{
	const char *name = table->source_midr ? builtin_name_for_midr(table->source_midr) : NULL;
	CLEANUP(table_freep) struct table *builtin = NULL;

	if (name && table_builtin(name, &builtin, NULL) == 0)
		table->matches[0] = *table_matches(builtin, table->source_midr);
	table_match_same_designs(table);
}

void import_make_base(struct table *table)
{
	free(TAKE_PTR(table->extends));
	for (size_t i = 0; i < table->n_events; i++)
		table->events[i].counted = false;
}

int import_table(const char *path, const struct buf *bytes, const struct core_identity *core,
		 struct table **table, struct strings *warnings, struct error *error)
{
	CLEANUP(table_freep) struct table *result = table_new();
	struct reader reader = { .path = path, .table = result, .warnings = warnings, .error = error };

	WATCH_FOR_OUTAGE(outage);

	int r = outage_or(&outage, bytes ? read_file(&reader, bytes, core) : read_perf_folder(&reader, core),
			  error);

	if (r != 0)
		return r;
	drop_bad_entries(&reader);
	settle_role(&reader);
	settle_cores(result);
	result->imported = true;
	if (!result->n_events && !result->n_metrics) {
		const char *last = warnings && warnings->count ? warnings->items[warnings->count - 1] : "";
		const char *cause = text_after(last, path);

		return reader_fail(&reader, "holds no event or metric that can be used%s",
				   cause ? cause : ".");
	}
	*table = TAKE_PTR(result);
	return 0;
}
