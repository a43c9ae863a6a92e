/* An entry to a line, in the table's order, so that equal tables give equal text. */
#include "table/write.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"

/* An object or an array that is being written. */
struct list {
	struct buf *out;
	int indent; /* of its members; 0 keeps them on one line */
	bool has_members;
};

static struct list open_list(struct buf *out, char bracket, int indent)
{
	buf_add_char(out, bracket);
	return (struct list){ .out = out, .indent = indent };
}

static void close_list(const struct list *list, char bracket)
{
	if (list->indent && list->has_members)
		buf_printf(list->out, "\n%*s", list->indent - 2, "");
	buf_add_char(list->out, bracket);
}

/* Starts a member, whose key is NULL in an array. Returns where its value goes. */
static struct buf *member(struct list *list, const char *key)
{
	if (list->has_members)
		buf_add_text(list->out, list->indent ? "," : ", ");
	if (list->indent)
		buf_printf(list->out, "\n%*s", list->indent, "");
	list->has_members = true;
	if (key) {
		text_add_json(list->out, key);
		buf_add_text(list->out, ": ");
	}
	return list->out;
}

static void put_text(struct list *list, const char *key, const char *text)
{
	if (text)
		text_add_json(member(list, key), text);
}

static void put_hex(struct list *list, const char *key, uint64_t value)
{
	buf_printf(member(list, key), "\"0x%" PRIx64 "\"", value);
}

static void put_if_true(struct list *list, const char *key, bool value)
{
	if (value)
		buf_add_text(member(list, key), "true");
}

static void put_names(struct list *list, const char *key, const struct strings *names)
{
	if (names->count == 0)
		return;

	struct list array = open_list(member(list, key), '[', 0);

	for (size_t i = 0; i < names->count; i++)
		put_text(&array, NULL, names->items[i]);
	close_list(&array, ']');
}

static void put_revision(struct list *list, const char *key, uint32_t revision)
{
	buf_printf(member(list, key), "\"r%" PRIu32 "p%" PRIu32 "\"", revision >> 4, revision & 0xf);
}

static void put_matches(struct list *list, const struct table *table)
{
	struct list array =
		open_list(member(list, "match"), '[', table->n_matches > 1 ? list->indent + 2 : 0);

	for (size_t i = 0; i < table->n_matches; i++) {
		const struct core_match *match = &table->matches[i];
		struct list object = open_list(member(&array, NULL), '{', 0);

		put_hex(&object, "implementer", match->implementer);
		put_hex(&object, "part", match->part);
		if (match->first_revision != 0)
			put_revision(&object, "first_revision", match->first_revision);
		if (match->last_revision != 0xff)
			put_revision(&object, "last_revision", match->last_revision);
		close_list(&object, '}');
	}
	close_list(&array, ']');
}

static void put_constants(struct list *list, const struct table *table)
{
	struct list object = open_list(member(list, "constants"), '{', 0);

	for (size_t i = 0; i < table->n_constants; i++) {
		char digits[32];

		for (int precision = 15; precision <= 17; precision++) {
			snprintf(digits, sizeof(digits), "%.*g", precision, table->constants[i].value + 0.0);
			if (strtod(digits, NULL) == table->constants[i].value)
				break;
		}
		buf_add_text(member(&object, table->constants[i].name), digits);
	}
	close_list(&object, '}');
}

static void put_event(struct list *list, const struct event *event)
{
	struct list object = open_list(member(list, event->name), '{', 0);

	put_text(&object, "pmu", event->pmu);
	put_text(&object, "identifier", event->identifier);
	if (event->has_code)
		put_hex(&object, "code", event->code);
	put_text(&object, "terms", event->terms);
	put_if_true(&object, "generic", event->generic);
	if (event->mode != EVENT_MODE_ALL)
		put_text(&object, "mode", event_mode_name(event->mode));
	if (event->counter_mask)
		put_hex(&object, "counter_mask", event->counter_mask);
	put_if_true(&object, "counted", event->counted);
	put_if_true(&object, "shared", event->shared);
	put_text(&object, "help", event->help);
	close_list(&object, '}');
}

static void put_metric(struct list *list, const struct metric *metric)
{
	struct list object = open_list(member(list, metric->name), '{', 0);

	put_text(&object, "formula", metric->formula);
	put_text(&object, "weight", metric->weight);
	put_names(&object, "sets", &metric->sets);
	put_text(&object, "unit", metric->unit);
	put_if_true(&object, "builtin", !metric->from_config);
	put_if_true(&object, "standard", metric->standard);
	put_text(&object, "help", metric->help);
	close_list(&object, '}');
}

/* Events that are only definitions: a reader would otherwise take them for ones to count. */
static bool has_idle_events(const struct table *table)
{
	CLEANUP(freep) bool *in_use = table_events_in_use(table);

	for (size_t i = 0; i < table->n_events; i++)
		if (!in_use[i] && !table->events[i].counted)
			return true;
	return false;
}

static void put_table(struct list *list, const struct table *table)
{
	put_text(list, "name", table->name);
	put_text(list, "help", table->help);
	put_text(list, "extends", table->extends);
	put_if_true(list, "imported", table->imported);
	if (table->n_matches)
		put_matches(list, table);
	if (table->n_constants)
		put_constants(list, table);
	if (table->removed_events.count || table->removed_metrics.count) {
		struct list removals = open_list(member(list, "remove"), '{', 0);

		put_names(&removals, "events", &table->removed_events);
		put_names(&removals, "metrics", &table->removed_metrics);
		close_list(&removals, '}');
	}
	if (has_idle_events(table))
		buf_add_text(member(list, "count_unused_events"), "false");

	struct list events = open_list(member(list, "events"), '{', list->indent + 2);

	for (size_t i = 0; i < table->n_events; i++)
		put_event(&events, &table->events[i]);
	close_list(&events, '}');

	struct list metrics = open_list(member(list, "metrics"), '{', list->indent + 2);

	for (size_t i = 0; i < table->n_metrics; i++)
		put_metric(&metrics, &table->metrics[i]);
	close_list(&metrics, '}');
}

void tables_write(const struct table *const *tables, size_t count, struct buf *out)
{
	struct list root = open_list(out, '{', 2);

	if (count == 1)
		put_text(&root, "$schema", tables[0]->schema);
	buf_add_text(member(&root, "version"), "1");
	if (count == 1) {
		put_table(&root, tables[0]);
	} else {
		struct list array = open_list(member(&root, "tables"), '[', 4);

		for (size_t i = 0; i < count; i++) {
			struct list object = open_list(member(&array, NULL), '{', 6);

			put_table(&object, tables[i]);
			close_list(&object, '}');
		}
		close_list(&array, ']');
	}
	close_list(&root, '}');
	buf_add_char(out, '\n');
}
