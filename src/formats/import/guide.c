/*
 * pdftotext's plain output runs a name into its description, or sorts a table by column. Its list of words
 * with their boxes does neither, so the lines of each cell are put together from that.
 */

#include "formats/import/guide.h"

#include <math.h>

#include "base/mem.h"

struct box {
	double left, top, right, bottom;
};

struct guide {
	struct table *table;
	struct buf line; /* a line of one cell */
	double line_left;
	struct box word; /* the last of `line` */
	size_t word_length;
	bool saw_name_heading, in_table;
	struct buf name, description;
	double name_left, description_left;
};

static void end_event(struct guide *guide)
{
	if (guide->name.length && guide->description.length && guide->table->n_events < TABLE_MAX_ENTRIES)
		table_add_event(guide->table, guide->name.data)->help = buf_take(&guide->description);
	buf_clear(&guide->name);
	buf_clear(&guide->description);
}

/* A description may wrap so that one of its lines is only "L1D", or the name of another event. */
static bool is_name(const struct guide *guide, const char *line)
{
	bool in_description_column = guide->description.length &&
				     guide->description_left > guide->name_left + 1 &&
				     fabs(guide->line_left - guide->description_left) < 1;

	return !line[strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] && !in_description_column;
}

static void end_line(struct guide *guide)
{
	const char *line = buf_text(&guide->line);

	if (!*line)
		return;
	if (text_after(line, "Event Name") || text_equal(line, "Brief Description")) {
		end_event(guide);
		guide->saw_name_heading |= line[0] == 'E';
		guide->in_table |= guide->saw_name_heading && strstr(line, "Brief Description");
	} else if (text_equal(line, "spacer") || strstr(line, "Apple Silicon CPU Optimization Guide")) {
		end_event(guide);
	} else if (guide->in_table && is_name(guide, line)) {
		end_event(guide);
		buf_add_text(&guide->name, line);
		guide->name_left = guide->line_left;
	} else if (guide->name.length) {
		if (guide->description.length)
			buf_add_char(&guide->description, ' ');
		else
			guide->description_left = guide->line_left;
		buf_add_text(&guide->description, line);
	}
	buf_clear(&guide->line);
}

static void end_page(struct guide *guide)
{
	end_line(guide);
	end_event(guide);
	guide->saw_name_heading = guide->in_table = false;
}

static void add_unescaped(struct buf *out, const char *text)
{
	static const struct {
		const char *entity;
		char character;
	} entities[] = {
		{ "&amp;", '&' }, { "&lt;", '<' }, { "&gt;", '>' }, { "&quot;", '"' }, { "&apos;", '\'' }
	};

	while (*text && *text != '<') {
		size_t i = 0, length = utf8_char_length(text);

		while (i < ARRAY_SIZE(entities) && !text_after(text, entities[i].entity))
			i++;
		if (i < ARRAY_SIZE(entities)) {
			buf_add_char(out, entities[i].character);
			length = strlen(entities[i].entity);
		} else {
			buf_add(out, text, length);
		}
		text += MAX(length, 1);
	}
}

static double attribute(const char *tag, const char *start)
{
	const char *found = strstr(tag, start);

	return found ? strtod(found + strlen(start), NULL) : 0;
}

/* A gap wider than a space, in any font, parts two cells. */
static bool continues_line(const struct guide *guide, const struct box *box)
{
	const struct box *last = &guide->word;
	double height = last->bottom - last->top, gap = box->left - last->right;
	double letter = (last->right - last->left) / (double)MAX(guide->word_length, 1);

	return guide->line.length && fabs(box->bottom - last->bottom) < height / 2 && gap > -letter &&
	       gap < MAX(height / 2, 1.1 * letter);
}

static void add_word(struct guide *guide, const char *tag)
{
	struct box box = { attribute(tag, "xMin=\""), attribute(tag, "yMin=\""), attribute(tag, "xMax=\""),
			   attribute(tag, "yMax=\"") };
	const char *text = strchr(tag, '>');

	if (!text)
		return;
	if (continues_line(guide, &box)) {
		buf_add_char(&guide->line, ' ');
	} else {
		end_line(guide);
		guide->line_left = box.left;
	}

	size_t start = guide->line.length;

	add_unescaped(&guide->line, text + 1);
	guide->word = box;
	guide->word_length = guide->line.length - start;
}

struct table *guide_parse(const char *words)
{
	CLEANUP(strings_release) struct strings tags = { 0 };
	struct guide guide = { .table = table_new() };

	strings_split(&tags, words, "\n");
	for (size_t i = 0; i < tags.count; i++) {
		if (text_after(tags.items[i], "<word "))
			add_word(&guide, tags.items[i]);
		else if (text_after(tags.items[i], "</page"))
			end_page(&guide);
	}
	end_page(&guide);
	buf_release(&guide.line);
	buf_release(&guide.name);
	buf_release(&guide.description);
	return guide.table;
}
