#include "table/read.h"

#include <regex.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formula/formula.h"
#include "table/builtin_files.h"
#include "table/fields.h"
#include "table/json_fault.h"

#define TABLE_FIELDS "name help extends imported match constants events metrics remove count_unused_events"

enum { LONGEST_NAME = 255, MOST_TABLES = 64, MOST_REPEATS = 8 };

const char *name_fault(const char *name)
{
	if (!*name)
		return "a name cannot be empty";
	if (strlen(name) > LONGEST_NAME)
		return "a name cannot be longer than 255 bytes";
	if (strcasecmp(name, FORMULA_DURATION) == 0)
		return "formulas reserve this name for the length of the interval; choose another";
	for (size_t length; *name; name += length) {
		length = utf8_char_length(name);
		if (length == 0 || (unsigned char)*name < 0x20 || *name == 0x7f)
			return "a name must be UTF-8 text without control characters";
	}
	return NULL;
}

static bool is_new_name(const struct field *entry, bool is_taken)
{
	const char *fault =
		is_taken ? "duplicate name, as letter case is ignored; remove or rename one of the two"
			 : name_fault(entry->key);

	if (fault)
		field_fault(entry, "%s", fault);
	return !fault;
}

static void require(const struct field *object, const char *key, const char *example)
{
	if (!json_object_get(object->value, key))
		field_fault(object, "\"%s\" is missing; add it, as in \"%s\": %s", key, key, example);
}

static void read_revision(const struct field *match, const char *key, uint32_t *revision)
{
	CLEANUP(freep) char *text = NULL;
	struct field field = field_member(match, key);
	uint64_t variant, patch;

	if (!field_text(match, key, &text))
		return;

	char *p = strchr(text_lower(text), 'p');

	if (p)
		*p = '\0';
	if (p && text[0] == 'r' && parse_u64(text + 1, &variant) && parse_u64(p + 1, &patch) &&
	    variant < 16 && patch < 16)
		*revision = (uint32_t)(variant << 4 | patch);
	else
		field_fault(&field, "must be a revision such as \"r1p2\"");
}

static void read_matches(const struct field *matches, struct table *table)
{
	if (!field_is(matches, JSON_ARRAY, "[{\"implementer\": \"0x41\", \"part\": \"0xd4f\"}]"))
		return;
	if (json_array_size(matches->value) > TABLE_MAX_MATCHES) {
		field_fault(matches, "has more than %d entries; shorten it", TABLE_MAX_MATCHES);
		return;
	}
	for (size_t i = 0; i < json_array_size(matches->value); i++) {
		struct field field = field_element(matches, i);
		uint64_t implementer = 0, part = 0;

		if (!field_is_record(&field, "implementer part first_revision last_revision",
				     "{\"implementer\": \"0x41\", \"part\": \"0xd4f\"}"))
			continue;
		require(&field, "implementer", "\"0x41\"");
		require(&field, "part", "\"0xd4f\"");
		field_number(&field, "implementer", 0xff, &implementer);
		field_number(&field, "part", 0xfff, &part);

		struct core_match *match = table_add_match(table, (uint32_t)implementer, (uint32_t)part);

		read_revision(&field, "first_revision", &match->first_revision);
		read_revision(&field, "last_revision", &match->last_revision);
		if (match->first_revision > match->last_revision)
			field_fault(&field, "first_revision is later than last_revision; swap them");
	}
}

static void read_constant(const struct field *field, struct table *table)
{
	double value = json_number_value(field->value);

	if (!is_new_name(field, table_find_constant(table, field->key)))
		return;
	if (!json_is_number(field->value) &&
	    !(json_is_string(field->value) && parse_double(json_string_value(field->value), &value)))
		field_fault(field, "must be a number, such as 8, 0.5 or \"0x40\"");
	table_set_constant(table, field->key, value);
}

bool is_regular_expression(const char *text)
{
	regex_t compiled;
	size_t costly = 0;

	/* regcomp() multiplies out counted repeats, and takes exponential time on heaps of others. */
	for (const char *c = text; *c; c++)
		costly += strchr("*+?^$", *c) != NULL;
	if (strlen(text) > LONGEST_NAME || strpbrk(text, "{\\") || costly > MOST_REPEATS ||
	    regcomp(&compiled, text, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	regfree(&compiled);
	return true;
}

static void check_event(const struct field *field, const struct event *event)
{
	CLEANUP(strings_release) struct strings terms = { 0 };
	struct field terms_field = field_member(field, "terms"),
		     identifier = field_member(field, "identifier");

	if ((event->pmu || event->generic) && !event->terms)
		require(field, "code", "\"0x11\", or give \"terms\"");
	if (event->pmu && !*event->pmu)
		field_fault(field,
			    "\"pmu\" is empty; give a sysfs name such as \"arm_cmn_*\", or leave it out");
	if (event->identifier && !is_regular_expression(event->identifier))
		field_fault(&identifier,
			    "must be a short regular expression without braces or backslashes, such "
			    "as \"434.*|436.*\"");
	if (!event->terms)
		return;
	strings_split(&terms, event->terms, ",");
	if (terms.count == 0)
		field_fault(&terms_field, "is empty; write it as \"field=value,field=value\"");
	for (size_t i = 0; i < terms.count; i++) {
		const char *equals = strchr(terms.items[i], '=');
		uint64_t value;

		if (equals && (equals == terms.items[i] || !parse_u64(equals + 1, &value)))
			field_fault(&terms_field,
				    "'%.64s' must be a field and a whole number, such as type=0x5",
				    terms.items[i]);
	}
}

static void read_event(const struct field *field, struct table *table)
{
	if (!is_new_name(field, table_find_event(table, field->key)))
		return;

	struct event *event = table_add_event(table, field->key);
	size_t mode = EVENT_MODE_ALL;
	uint64_t mask = 0;

	/* An event with a bad code still exists, so that the formulas that use it are not blamed. */
	event->has_code = !json_is_object(field->value) || json_object_get(field->value, "code");
	event->line = field_line(field);
	if (!field_is_record(field, "code help mode counted pmu terms identifier counter_mask generic shared",
			     "{\"code\": \"0x11\"}"))
		return;
	field_number(field, "code", UINT64_MAX, &event->code);
	field_text(field, "help", &event->help);
	field_choice(field, "mode", "all user kernel host guest", &mode);
	field_bool(field, "counted", &event->counted);
	field_text(field, "pmu", &event->pmu);
	field_text(field, "terms", &event->terms);
	field_text(field, "identifier", &event->identifier);
	field_number(field, "counter_mask", UINT32_MAX, &mask);
	field_bool(field, "generic", &event->generic);
	field_bool(field, "shared", &event->shared);
	event->mode = (enum event_mode)mode;
	event->counter_mask = (uint32_t)mask;
	check_event(field, event);
}

static void read_metric(const struct field *field, struct table *table)
{
	if (!is_new_name(field, table_find_metric(table, field->key)))
		return;

	struct metric *metric = table_add_metric(table, field->key);
	bool builtin = !field->reader->text;

	metric->line = field_line(field);
	if (field_is_record(field, "formula weight sets help unit builtin standard",
			    "{\"formula\": \"a / b\"}")) {
		require(field, "formula", "\"a / b\"");
		field_text(field, "formula", &metric->formula);
		field_text(field, "weight", &metric->weight);
		field_names(field, "sets", &metric->sets);
		field_text(field, "help", &metric->help);
		field_text(field, "unit", &metric->unit);
		field_bool(field, "builtin", &builtin);
		field_bool(field, "standard", &metric->standard);
	}
	metric->from_config = !builtin;
	if (!metric->formula) /* reported above; the metrics that use this one are not to blame */
		metric->formula = xstrdup("0");
}

static void read_entries(const struct field *root, const char *key, struct table *table,
			 void (*read_entry)(const struct field *, struct table *))
{
	struct field entries = field_member(root, key);
	const char *name;
	json_t *value;

	if (!field_is(&entries, JSON_OBJECT, "{\"name\": ...}"))
		return;
	if (json_object_size(entries.value) > TABLE_MAX_ENTRIES) {
		field_fault(&entries, "has more than %d entries; keep those that you need",
			    TABLE_MAX_ENTRIES);
		return;
	}
	json_object_foreach(entries.value, name, value) {
		struct field entry = field_member(&entries, name);

		read_entry(&entry, table);
	}
}

static void read_extends(const struct field *root, struct table *table)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	struct field field = field_member(root, "extends");

	if (!field_text(root, "extends", &table->extends))
		return;
	strings_add(&names, EXTENDS_AUTO);
	table_builtin_names(false, &names);
	table_builtin_names(true, &names);

	const char *trimmed = text_trim(text_lower(table->extends));

	memmove(table->extends, trimmed, strlen(trimmed) + 1);
	if (strings_contain(&names, table->extends))
		return;
	field_fault(&field, "'%.64s' is no built-in table; the nearest is '%s'", table->extends,
		    names_nearest(&names, table->extends));
	free(table->extends);
	table->extends = xstrdup(EXTENDS_AUTO);
}

/* An event that a user lists and uses in no formula can only be meant for counting. */
static void count_unused_events(const struct field *root, struct table *table)
{
	CLEANUP(freep) bool *in_use = table_events_in_use(table);
	json_t *entries = table->n_events ? json_object_get(root->value, "events") : NULL, *entry;
	const char *name;

	json_object_foreach(entries, name, entry) {
		struct event *event = table_find_event(table, name);

		if (event && !json_object_get(entry, "counted"))
			event->counted = !in_use[event - table->events];
	}
}

static struct table *read_table(const struct field *root)
{
	struct table *table = table_new();
	struct field matches = field_member(root, "match"), removals = field_member(root, "remove");
	bool count_unused = true;

	field_text(root, "$schema", &table->schema);
	field_text(root, "name", &table->name);
	field_text(root, "help", &table->help);
	read_extends(root, table);
	field_bool(root, "imported", &table->imported);
	read_matches(&matches, table);
	read_entries(root, "constants", table, read_constant);
	read_entries(root, "events", table, read_event);
	read_entries(root, "metrics", table, read_metric);
	if (field_is_record(&removals, "events metrics", "{\"metrics\": [\"l2_mpki\"]}")) {
		field_names(&removals, "events", &table->removed_events);
		field_names(&removals, "metrics", &table->removed_metrics);
	}
	field_bool(root, "count_unused_events", &count_unused);
	if (count_unused)
		count_unused_events(root, table);
	return table;
}

static size_t count_entries(const json_t *tables)
{
	static const char *const sections[] = { "constants", "events", "metrics" };
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(tables); i++)
		for (size_t j = 0; j < ARRAY_SIZE(sections); j++)
			count += json_object_size(json_object_get(json_array_get(tables, i), sections[j]));
	return count;
}

static void read_root(const struct field *root, struct document *document)
{
	struct field tables = field_member(root, "tables"), version_field = field_member(root, "version");
	uint64_t version = 1;

	if (!field_is_record(root,
			     tables.value ? "$schema version tables" : "$schema version tables " TABLE_FIELDS,
			     "{\"version\": 1, \"extends\": \"auto\"}"))
		return;
	require(root, "version", "1");
	if (field_number(root, "version", UINT64_MAX, &version) && version != 1)
		field_fault(&version_field, "only version 1 is known; write that, or upgrade this program");
	if (!tables.value)
		*ARRAY_APPEND(document->tables, document->count) = read_table(root);
	if (!field_is(&tables, JSON_ARRAY, "[{\"name\": \"big\"}, {\"name\": \"little\"}]"))
		return;
	if (json_array_size(tables.value) > MOST_TABLES ||
	    count_entries(tables.value) > 2 * (size_t)TABLE_MAX_ENTRIES) {
		field_fault(&tables, "has more than %d tables, or more than %d entries in all; shorten it",
			    MOST_TABLES, 2 * TABLE_MAX_ENTRIES);
		return;
	}
	for (size_t i = 0; i < json_array_size(tables.value); i++) {
		struct field table = field_element(&tables, i);

		if (field_is_record(&table, TABLE_FIELDS, "{\"name\": \"big\"}"))
			*ARRAY_APPEND(document->tables, document->count) = read_table(&table);
	}
}

static json_t *parse_json(const char *path, const struct buf *text, struct findings *findings)
{
	for (size_t flags = JSON_REJECT_DUPLICATES;; flags = 0) {
		json_error_t fault;
		json_t *root = json_loadb(buf_text(text), text->length, flags, &fault);

		if (root)
			return root;

		bool is_duplicate = json_error_code(&fault) == json_error_duplicate_key;
		const char *remedy = json_fault_remedy(text, &fault);
		CLEANUP(freep)
		char *message = is_duplicate ? xasprintf("%s; %s", fault.text, remedy)
					     : xasprintf("not valid JSON at column %d: %s; %s",
							 MAX(fault.column, 1), fault.text, remedy);

		findings_add(findings, true, path, (unsigned)MAX(fault.line, 1), "", message);
		if (!is_duplicate)
			return NULL;
	}
}

void document_read(const char *path, const struct buf *text, struct document *document,
		   struct findings *findings)
{
	struct field_reader reader = { .path = path, .text = buf_text(text), .findings = findings };
	struct field root = { .reader = &reader, .value = parse_json(path, text, findings) };

	read_root(&root, document);
	json_decref(root.value);
	json_decref(reader.lines);
}

void document_release(struct document *document)
{
	for (size_t i = 0; i < document->count; i++)
		table_free(document->tables[i]);
	free(document->tables);
	*document = (struct document){ 0 };
}

struct table *table_read_builtin(const char *text)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	struct field_reader reader = { .findings = &findings };
	struct field root = { .reader = &reader, .value = json_loads(text, 0, NULL) };
	struct table *table = read_table(&root);

	json_decref(root.value);
	return table;
}

void table_read_builtin_matches(const char *text, struct table *table)
{
	/* The built-in files have it near their top, so that finding a core parses no whole table. */
	static const char key[] = "\"match\":";
	const char *start = memmem(text, strnlen(text, 512), key, strlen(key));
	CLEANUP(findings_release) struct findings findings = { 0 };
	struct field_reader reader = { .findings = &findings };
	struct field matches = { .reader = &reader };

	if (start)
		matches.value = json_loads(start + strlen(key), JSON_DISABLE_EOF_CHECK, NULL);
	read_matches(&matches, table);
	json_decref(matches.value);
}
