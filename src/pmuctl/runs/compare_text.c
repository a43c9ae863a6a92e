#include "pmuctl/runs/compare_text.h"

#include <ctype.h>

#include "base/json.h"
#include "base/mem.h"
#include "run/compare.h"

enum { NAME_WIDTH = 32 };

struct writer {
	struct buf *out;
	bool is_markdown;
};

/* In Markdown an entity is never markup, nor a mention or a link. */
static void add_text(const struct writer *writer, const char *text)
{
	CLEANUP(buf_release) struct buf printable = { 0 };

	text_add_printable(&printable, text);
	for (const char *c = buf_text(&printable); *c; c++) {
		bool is_inside_word = *c == '_' && c > printable.data && isalnum((unsigned char)c[-1]) &&
				      isalnum((unsigned char)c[1]);

		if (writer->is_markdown && strchr("\\`*_[]<>|#@&~$!", *c) && !is_inside_word)
			buf_printf(writer->out, *c == '@' || *c == '#' ? "&#%d;&#8203;" : "&#%d;", *c);
		else
			buf_add_char(writer->out, *c);
	}
}

PRINTF(2, 3) static void add_item(const struct writer *writer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	CLEANUP(freep) char *text = xvasprintf(format, arguments);

	va_end(arguments);
	buf_add_text(writer->out, writer->is_markdown ? "- " : "");
	add_text(writer, text);
	buf_add_char(writer->out, '\n');
}

static void add_cells(const struct writer *writer, const char *name, const char *const cells[5])
{
	buf_add_text(writer->out, writer->is_markdown ? "| " : "");
	add_text(writer, name);
	if (writer->is_markdown)
		buf_printf(writer->out, " | %s | %s | %s | %s | %s |\n", cells[0], cells[1], cells[2],
			   cells[3], cells[4]);
	else
		buf_printf(writer->out, "%*s %10s %10s %8s  %-19s %s\n",
			   MAX(NAME_WIDTH - (int)strlen(name), 0), "", cells[0], cells[1], cells[2], cells[3],
			   cells[4]);
}

static void add_entry(const struct writer *writer, const char *name, const json_t *entry)
{
	double change = json_number_at(entry, "change"), low = json_number_at(entry, "low"),
	       more_data = json_number_at(entry, "more_data");
	const char *word = json_text_at(entry, "verdict");
	bool stands_out = writer->is_markdown && (text_equal(word, "higher") || text_equal(word, "lower"));
	CLEANUP(freep) char *a = xasprintf("%.4g", json_number_at(entry, "a"));
	CLEANUP(freep) char *b = xasprintf("%.4g", json_number_at(entry, "b"));
	CLEANUP(freep)
	char *interval = isnan(low) ? xstrdup("-")
				    : xasprintf("%s to %s", percent_of(low).text,
						percent_of(json_number_at(entry, "high")).text);
	CLEANUP(freep)
	char *verdict = isnan(more_data) ? xasprintf(stands_out ? "**%s**" : "%s", word)
					 : xasprintf("%s (needs %.0fx the data)", word, more_data);

	add_cells(writer, name,
		  (const char *const[]){ a, b, isnan(change) ? "-" : percent_of(change).text, interval,
					 verdict });
}

static void add_table(const struct writer *writer, const char *title, json_t *entries)
{
	const char *name;
	json_t *entry;

	if (json_object_size(entries) == 0)
		return;
	buf_add_char(writer->out, '\n');
	add_cells(writer, title, (const char *const[]){ "A", "B", "Change", "95% interval", "Verdict" });
	buf_add_text(writer->out, writer->is_markdown ? "|---|--:|--:|--:|---|---|\n" : "");
	json_object_foreach(entries, name, entry)
		add_entry(writer, name, entry);
}

static void add_side(const struct writer *writer, char letter, const json_t *side)
{
	const char *unit = json_object_get(side, "repeats") ? "repeat" : "interval";
	double count = json_number_at(side, *unit == 'r' ? "repeats" : "intervals");

	add_item(writer, "%c: %s, %.0f %s%s", letter, json_text_at(side, "file"), count, unit,
		 plural_s((long long)count));
}

/* One line for each reason. */
static void add_not_compared(const struct writer *writer, json_t *reasons)
{
	json_auto_t *lists = json_object();
	const char *name;
	json_t *value;

	json_object_foreach(reasons, name, value) {
		const char *before = json_text_at(lists, json_string_value(value));

		json_object_set_new(lists, json_string_value(value),
				    json_sprintf("%s%s%s", before ?: "", before ? ", " : "", name));
	}
	json_object_foreach(lists, name, value)
		add_item(writer, "Not compared (%s): %s.", name, json_string_value(value));
}

void comparison_add_text(const json_t *comparison, bool is_markdown, struct buf *out)
{
	const struct writer writer = { out, is_markdown };
	const char *name;
	json_t *item;
	size_t i;

	buf_add_text(out, is_markdown ? "**" : "");
	add_text(&writer, json_text_at(comparison, "summary"));
	buf_add_text(out, is_markdown ? "**\n\n" : "\n\n");
	json_array_foreach(json_object_get(comparison, "gates"), i, item)
		add_item(&writer, "%s: %s, %s.",
			 json_is_true(json_object_get(item, "passed")) ? "Passed" : "FAILED",
			 json_text_at(item, "condition"), json_text_at(item, "reason"));
	add_side(&writer, 'A', json_object_get(comparison, "a"));
	add_side(&writer, 'B', json_object_get(comparison, "b"));
	json_object_foreach(json_object_get(comparison, "hosts"), name, item)
		add_item(&writer, "They differ in %s: %s in A, %s in B.", name, json_text_at(item, "a"),
			 json_text_at(item, "b"));
	json_array_foreach(json_object_get(comparison, "notes"), i, item)
		add_item(&writer, "%s", json_string_value(item));
	buf_add_text(out, is_markdown ? "\n<details><summary>All numbers</summary>\n" : "");
	add_table(&writer, "Metric", json_object_get(comparison, "metrics"));
	add_table(&writer,
		  text_equal(json_text_at(comparison, "events_per"), "run") ? "Events in a run"
									    : "Events a second",
		  json_object_get(comparison, "events"));
	buf_add_text(out, json_object_size(json_object_get(comparison, "not_compared")) ? "\n" : "");
	add_not_compared(&writer, json_object_get(comparison, "not_compared"));
	buf_add_text(out, is_markdown ? "\n</details>\n" : "");
}
