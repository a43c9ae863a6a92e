#include <inttypes.h>

#include "base/mem.h"
#include "base/parse.h"
#include "heat/trace.h"
#include "symbols/symtab.h"

#define MAKE_IT_AGAIN "Copy or build it again."

/* An M line about a block, which may come before the block's own line. */
struct note {
	uint64_t block, module;
	char *name; /* NULL if the note gives the module */
};

struct trace_reader {
	struct heat_trace *trace;
	struct note *notes;
	size_t n_notes;
	uint64_t n_announced;
	int64_t time_ns;
};

static void reader_release(struct trace_reader *reader)
{
	for (size_t i = 0; i < reader->n_notes; i++)
		free(reader->notes[i].name);
	free(reader->notes);
}

static bool take_decimal(char **line, uint64_t *value)
{
	char *at = *line;
	int digits = 0;

	while (*at == ' ' || *at == '\t')
		at++;
	for (*value = 0; *at >= '0' && *at <= '9' && digits < 19; at++, digits++)
		*value = *value * 10 + (uint64_t)(*at - '0');
	*line = at;
	return digits > 0 && (!*at || *at == ' ' || *at == '\t');
}

/* Each of these returns NULL, or what is wrong with the line. */

static const char *read_sample(struct trace_reader *reader, char *line)
{
	struct heat_trace *trace = reader->trace;
	uint64_t delta, block, weight;

	while (*line == ' ' || *line == '\t')
		line++;

	bool negative = *line == '-';

	line += negative;
	if (!take_decimal(&line, &delta) || !take_decimal(&line, &block) || !take_decimal(&line, &weight))
		return "a sample must read S NANOSECONDS BLOCK WEIGHT, in decimal";
	if (block >= trace->n_blocks)
		return "no B line above defines this sample's block";
	if (weight >= HEAT_WEIGHT_LIMIT)
		return "the weight is past the limit of 15 digits";
	if (delta <= HEAT_TIME_LIMIT_NS)
		reader->time_ns += negative ? -(int64_t)delta : (int64_t)delta;
	if (delta > HEAT_TIME_LIMIT_NS || llabs(reader->time_ns) > HEAT_TIME_LIMIT_NS)
		return "the time is more than a century from the start";
	*heat_trace_add_sample(trace) = (struct heat_sample){ reader->time_ns, weight, (uint32_t)block };
	return NULL;
}

static const char *read_block(struct heat_trace *trace, char *line)
{
	uint64_t index, address, span;

	if (!take_decimal(&line, &index) || !parse_hex(take_word(&line), &address) ||
	    !parse_hex(take_word(&line), &span))
		return "a block must read B INDEX ADDRESS SPAN, the last two in hex";
	if (index != trace->n_blocks)
		return "blocks must be numbered in order from 0";
	heat_trace_add_block(trace, address, span, NULL, NULL);
	return NULL;
}

static bool read_note(struct trace_reader *reader, char *line, bool is_name)
{
	struct note note = { 0 };

	if (!take_decimal(&line, &note.block) || (!is_name && !take_decimal(&line, &note.module)))
		return false;
	note.name = is_name ? xstrdup(text_trim(line)) : NULL;
	*ARRAY_APPEND(reader->notes, reader->n_notes) = note;
	return true;
}

static bool read_module(struct heat_trace *trace, char *line)
{
	uint64_t index;

	if (!take_decimal(&line, &index) || index != trace->modules.count)
		return false;
	strings_add(&trace->modules, text_trim(line));
	return true;
}

static bool replace_text(char **text, const char *value)
{
	free(*text);
	*text = xstrdup(value);
	return true;
}

static bool read_metadata(struct trace_reader *reader, char *line)
{
	struct heat_trace *trace = reader->trace;
	const char *key = take_word(&line);
	char *value = text_trim(line);

	if (text_equal(key, "name") || text_equal(key, "in_module"))
		return read_note(reader, value, text_equal(key, "name"));
	if (text_equal(key, "module"))
		return read_module(trace, value);
	if (text_equal(key, "t0_sec"))
		return parse_double(value, &trace->t0_seconds);
	if (text_equal(key, "mask"))
		return parse_hex(value, &trace->mask);
	if (text_equal(key, "label_base"))
		return parse_hex(value, &trace->label_base);
	if (text_equal(key, "samples"))
		return parse_u64(value, &trace->n_read);
	if (text_equal(key, "jit"))
		return parse_u64(value, &reader->n_announced);
	if (text_equal(key, "lost"))
		return parse_u64(value, &trace->n_lost);
	if (text_equal(key, "t0_unix_ms"))
		return parse_u64(value, &trace->t0_unix_ms);
	if (text_equal(key, "source"))
		return replace_text(&trace->source, value);
	if (text_equal(key, "unit"))
		return replace_text(&trace->unit, value);
	return true;
}

static const char *read_line(struct trace_reader *reader, char *line)
{
	while (*line == ' ' || *line == '\t')
		line++;
	if (!*line || *line == '#')
		return NULL;
	if (line[1] == ' ' || line[1] == '\t') {
		if (*line == 'S')
			return read_sample(reader, line + 1);
		if (*line == 'B')
			return read_block(reader->trace, line + 1);
		if (*line == 'M')
			return read_metadata(reader, line + 1) ? NULL
							       : "the value of this M line is not valid";
	}
	return "a line must start with M, B or S";
}

static int read_magic(struct lines *lines, struct error *error)
{
	char *line;
	int r;

	while ((r = lines_next(lines, &line, error)) > 0 && !*text_trim(line))
		continue;
	if (r < 0)
		return r;
	if (r == 0 || (lines->unterminated && text_after("MINICASTHEAT 1", line)))
		return error_set(error, -EINVAL,
				 "%s: the trace is empty, or cut short in its first line. " MAKE_IT_AGAIN,
				 lines->path);
	if (!text_equal(take_word(&line), "MINICASTHEAT"))
		return error_set(error, -EINVAL,
				 "%s: is not a heat trace, which starts with MINICASTHEAT 1. "
				 "Make one with 'pmuctl heat build' or 'pmuctl heat record'.",
				 lines->path);
	if (!text_equal(take_word(&line), "1"))
		return error_set(error, -EINVAL,
				 "%s: only version 1 of the trace format can be read. Update pmuctl.",
				 lines->path);
	return 0;
}

static bool apply_notes(struct trace_reader *reader)
{
	struct heat_trace *trace = reader->trace;

	for (size_t i = 0; i < reader->n_notes; i++) {
		const struct note *note = &reader->notes[i];

		if (note->block >= trace->n_blocks || (!note->name && note->module >= trace->modules.count))
			return false;
		if (note->name)
			replace_text(&trace->blocks[note->block].name, note->name);
		else
			trace->blocks[note->block].module = (int)note->module;
	}
	return true;
}

static int finish(struct trace_reader *reader, const char *path, struct error *error)
{
	struct heat_trace *trace = reader->trace;

	if (trace->n_samples < reader->n_announced)
		return error_set(error, -EINVAL,
				 "%s: the trace is cut short: it holds %zu of its %" PRIu64
				 " samples. " MAKE_IT_AGAIN,
				 path, trace->n_samples, reader->n_announced);
	if (!trace->n_samples)
		return error_set(error, -EINVAL,
				 "%s: the trace holds no samples; it may be cut short. " MAKE_IT_AGAIN, path);
	if (!apply_notes(reader))
		return error_set(
			error, -EINVAL,
			"%s: an M line names a block or a module that the trace lacks. " MAKE_IT_AGAIN, path);
	if (!trace->source)
		trace->source = xstrdup(basename(path));
	trace->n_read = MAX(trace->n_read, trace->n_samples);
	heat_trace_sort(trace);
	return 0;
}

/*
 * What is left of a cut line can look whole: 1001001 becomes 100. But editors drop the last line end too. So
 * the line passes if it is the last sample announced, and no earlier weight has more digits.
 */
static bool read_unterminated(struct trace_reader *reader, char *line)
{
	const struct heat_trace *trace = reader->trace;
	uint64_t limit = 10;

	if (!trace->n_samples || trace->n_samples + 1 != reader->n_announced || read_line(reader, line) ||
	    trace->n_samples != reader->n_announced)
		return false;
	while (limit <= trace->samples[trace->n_samples - 1].weight)
		limit *= 10;
	for (size_t i = 0; i < trace->n_samples; i++)
		if (trace->samples[i].weight >= limit)
			return false;
	return true;
}

int heat_trace_read(struct lines *lines, struct heat_trace *trace, struct error *error)
{
	CLEANUP(reader_release) struct trace_reader reader = { .trace = trace };
	int r = read_magic(lines, error);
	char *line;

	while (r >= 0 && (r = lines_next(lines, &line, error)) > 0) {
		const char *fault = lines->unterminated ? NULL : read_line(&reader, line);

		if (lines->unterminated && !read_unterminated(&reader, line))
			fault = "the trace is cut short, or an editor dropped its last line end";
		if (fault)
			return error_set(error, -EINVAL, "%s:%" PRIu64 ": %s. " MAKE_IT_AGAIN, lines->path,
					 lines->number, fault);
	}
	return r < 0 ? r : finish(&reader, lines->path, error);
}
