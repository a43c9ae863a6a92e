#include "formats/counts/counts.h"

#include <math.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/counts/perf_stat.h"
#include "formats/counts/perf_sums.h"
#include "formats/import/reader.h"

enum { LARGEST_JSON = 64 << 20 };

void counts_free(struct counts *counts)
{
	if (!counts)
		return;
	for (size_t i = 0; i < counts->n_items; i++) {
		free(counts->items[i].text);
		free(counts->items[i].encoding);
		spelling_release(&counts->items[i].spelling);
	}
	for (size_t i = 0; i < counts->n_constants; i++)
		free(counts->constants[i].name);
	for (size_t i = 0; i < counts->n_sets; i++)
		free(counts->sets[i].members);
	for (size_t i = 0; i < counts->n_parts; i++)
		free(counts->parts[i].sums);
	free(counts->parts);
	strings_release(&counts->pmus);
	free(counts->sets);
	free(counts->cpu);
	free(counts->items);
	free(counts->constants);
	free(counts);
}

static bool parse_value(const json_t *value, struct count *count)
{
	const char *text = json_string_value(value);

	count->counted = !json_is_null(value) && !(text && text_after(text, "<not "));
	if (!count->counted)
		return true;
	count->value = json_number_value(value);
	return (text ? parse_double(text, &count->value) : json_is_number(value)) && count->value >= 0;
}

static int read_object(struct reader *reader, json_t *root, struct counts *counts)
{
	json_auto_t *seen = json_object();
	int r = reader_check_size(reader, json_object_size(root));
	const char *key;
	json_t *value;

	if (r < 0)
		return r;
	json_object_foreach(root, key, value) {
		/* In modifiers, case matters. */
		CLEANUP(freep) char *folded = strpbrk(key, ":/") ? xstrdup(key) : text_lower(xstrdup(key));
		struct count count = { 0 };

		if (!parse_value(value, &count))
			return reader_fail(
				reader,
				"'%s' is not a count of 0 or more. Give the counts last, as an object "
				"of event -> number.",
				key);
		if (json_object_get(seen, folded))
			return reader_fail(reader, "'%s' is a duplicate, as names ignore case. Remove one.",
					   key);
		json_object_set(seen, folded, value);
		if (stat_event_is_duration(key)) {
			counts->seconds = count.counted ? count.value : NAN;
		} else if (key[0] != '#') {
			count.text = xstrdup(key);
			*ARRAY_APPEND(counts->items, counts->n_items) = count;
		} else if (count.counted) {
			*ARRAY_APPEND(counts->constants, counts->n_constants) =
				(struct constant){ .name = xstrdup(folded + 1), .value = count.value };
		}
	}
	return 0;
}

/* The events of one PMU in the output of `pmuctl stat --json`. */
static void add_stat_events(const json_t *part, const char *pmu, bool user_only, json_t *flat)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(part, "events"), name, value) {
		CLEANUP(freep)
		char *key = pmu ? xasprintf("%s/%s/%s", pmu, name, user_only ? "u" : "")
				: xasprintf("%s%s", name, user_only ? ":u" : "");

		json_object_set(flat, key, value);
	}
}

static int read_own_stat(struct reader *reader, const json_t *root, struct counts *counts)
{
	const json_t *cores = json_object_get(root, "cores"), *core;
	json_auto_t *flat = json_object();
	size_t i;

	json_array_foreach(cores, i, core)
		add_stat_events(core, json_array_size(cores) > 1 ? member_text(core, "pmu") : NULL,
				json_is_true(json_object_get(root, "user_only")), flat);
	add_stat_events(json_object_get(root, "software"), NULL, false, flat);
	json_object_set(flat, "duration_time", json_object_get(root, "elapsed_seconds"));
	if (json_array_size(cores) == 1)
		counts->cpu = xstrdup(member_text(json_array_get(cores, 0), "midr"));
	return read_object(reader, flat, counts);
}

/* All the counts of a JSON object are of the same time. */
static void make_one_set(struct counts *counts)
{
	struct count_set *set = ARRAY_APPEND(counts->sets, counts->n_sets);

	set->weight = 1;
	for (size_t i = 0; i < counts->n_items; i++) {
		counts->items[i].coverage = 1;
		if (counts->items[i].counted)
			*ARRAY_APPEND(set->members, set->n_members) =
				(struct count_set_member){ i, counts->items[i].value };
	}
	counts_end_part(counts, counts->seconds, 1, true);
}

/* jq makes an array of the lines of perf stat -j, or spreads each over several. False if it is neither. */
static bool unfold_objects(const char *text, struct buf *lines)
{
	const char *end = text + strlen(text);
	json_error_t position;

	for (; *text; text += position.position, text += strspn(text, " \t\n")) {
		json_auto_t *value = json_loadb(text, (size_t)(end - text),
						JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, &position);

		if (!value)
			return false;
		for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++) {
			CLEANUP(freep)
			char *line = json_dumps(json_array_get(value, i) ?: value, JSON_ENCODE_ANY);

			if (!line)
				out_of_memory();
			buf_printf(lines, "%s\n", line);
		}
	}
	return true;
}

static int read_json(struct reader *reader, const struct buf *text, struct counts *counts)
{
	const char *start = buf_text(text) + strspn(buf_text(text), " \t\n");
	CLEANUP(buf_release) struct buf rows = { 0 };
	CLEANUP(lines_release) struct lines lines = { 0 };

	if (*start == '[' || strstr(start, "\"counter-value\"")) {
		const struct buf *source = unfold_objects(start, &rows) ? &rows : text;

		lines_open_memory(&lines, reader->path, buf_text(source), source->length);
		return perf_sums_read(reader, &lines, NULL, counts);
	}

	/* A count may be past the largest integer that jansson holds. */
	json_auto_t *root =
		json_loadb(text->data, text->length, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
	int r = root ? 0 : reader_parse_json(reader, text, &root);

	if (r == 0)
		r = json_is_array(json_object_get(root, "cores")) ? read_own_stat(reader, root, counts)
								  : read_object(reader, root, counts);
	make_one_set(counts);
	return r;
}

/* Not a row of perf stat -j, nor a line such as "[INFO] ready" from the program that perf ran. */
static bool starts_json_document(const char *line)
{
	line += strspn(line, " \t");
	if (*line == '[')
		return strchr("{", line[1 + strspn(line + 1, " \t")]);
	return *line == '{' && !strstr(line, "\"counter-value\"");
}

static int read_counts(struct reader *reader, struct lines *lines, struct counts *counts)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	char *line = NULL;
	int r;

	while ((r = lines_next(lines, &line, reader->error)) > 0 && !line[strspn(line, " \t")] &&
	       text.length < LARGEST_JSON)
		buf_add_char(&text, '\n');
	if (r <= 0 || !starts_json_document(line))
		return r < 0 ? r : perf_sums_read(reader, lines, r ? line : NULL, counts);
	for (; r > 0; r = lines_next(lines, &line, reader->error)) {
		buf_printf(&text, "%s\n", line);
		if (text.length > LARGEST_JSON)
			return reader_fail(reader, "is a JSON document of more than 64 MiB. Give the rows of "
						   "'perf stat -j' as perf writes them, one to a line.");
	}
	return r ?: read_json(reader, &text, counts);
}

int counts_read(struct lines *lines, struct counts **counts, struct strings *warnings, struct error *error)
{
	CLEANUP(counts_freep) struct counts *result = xcalloc(1, sizeof(*result));

	result->seconds = NAN;

	int r = read_counts(&(struct reader){ .path = lines->path, .warnings = warnings, .error = error },
			    lines, result);

	if (r == 0)
		*counts = TAKE_PTR(result);
	return r;
}
