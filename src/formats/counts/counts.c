#include "formats/counts/counts.h"

#include <math.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/counts/perf_stat.h"
#include "formats/import/reader.h"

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
	strings_release(&counts->pmus);
	free(counts->items);
	free(counts->constants);
	free(counts);
}

static bool is_duration(const char *event)
{
	static const char name[] = "duration_time";
	const char *bare = text_after(event, "tool/") ?: event;

	return strncasecmp(bare, name, sizeof(name) - 1) == 0 && strchr(":/", bare[sizeof(name) - 1]);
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
		if (is_duration(key)) {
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

/* With --append a file holds several, each timed from 0. Here each starts where the one before ended. */
struct run {
	double start, first_time, end;
};

struct rows {
	struct stat_row *items;
	size_t count;
	struct run *runs; /* only those with intervals */
	size_t n_runs;
	bool in_run;
	double last_time, previous_time;
	size_t step_back; /* the first line whose time goes back within a run, or 0 */
};

static void rows_release(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++) {
		free(rows->items[i].event);
		free(rows->items[i].place);
	}
	free(rows->items);
	free(rows->runs);
}

static void place_in_run(struct rows *rows, struct stat_row *row, size_t line)
{
	if (!rows->in_run)
		*ARRAY_APPEND(rows->runs, rows->n_runs) =
			(struct run){ .start = rows->last_time, .first_time = rows->last_time + row->time };
	rows->in_run = true;
	row->run = rows->n_runs - 1;

	struct run *run = &rows->runs[row->run];

	row->time += run->start;
	/* A file that was sorted by event or by CPU comes back to the very same time. */
	if (row->time < rows->previous_time && row->time != run->first_time && !rows->step_back)
		rows->step_back = line;
	rows->previous_time = row->time;
	run->end = rows->last_time = MAX(rows->last_time, row->time);
}

/* perf writes to standard error, as the program that it runs may: so other lines are passed over. */
static int read_rows(struct reader *reader, const struct buf *text, struct rows *rows)
{
	size_t foreign = 0, first_foreign = 0, number = 0;

	for (const char *start = buf_text(text), *last = start + text->length, *end; start < last;
	     start = end + 1) {
		end = memchr(start, '\n', (size_t)(last - start)) ?: last;

		CLEANUP(freep) char *line = xstrndup(start, (size_t)(end - start));
		char first = line[strspn(line, " \t")];
		struct stat_row row = { 0 };
		enum stat_line kind =
			!first || first == '#' ? STAT_LINE_NO_COUNT : stat_line_parse(line, &row);

		number++;
		if (kind == STAT_LINE_DAMAGED)
			return reader_fail(reader,
					   "line %zu has a count that cannot be read for certain: '%.60s'. "
					   "Write it in plain digits, as perf does.",
					   number, line);
		if (kind == STAT_LINE_FOREIGN && !foreign++)
			first_foreign = number;
		if (text_after(line, "# started on"))
			rows->in_run = false;
		if (kind == STAT_LINE_COUNT && row.time > 0)
			place_in_run(rows, &row, number);
		if (kind == STAT_LINE_COUNT)
			*ARRAY_APPEND(rows->items, rows->count) = row;
	}
	if (foreign && rows->count)
		reader_warn(reader,
			    "line %zu is not a count from perf stat. Such lines are passed over: %zu in all.",
			    first_foreign, foreign);
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct stat_row *a = left, *b = right;
	int by_time = (a->time > b->time) - (a->time < b->time);

	return strcmp(a->event, b->event) ?: by_time ?: strcmp(a->place, b->place);
}

/*
 * Adds up one event's rows. Rows of the same place are one event listed in several groups, so they give their
 * mean; and time passes once, however many CPUs report it.
 */
static void fold_event(struct reader *reader, const struct stat_row *rows, size_t n_rows, bool has_intervals,
		       struct count *count)
{
	bool once_per_interval = is_duration(rows[0].event), starved = false;

	for (size_t first = 0, end; first < n_rows; first = end) {
		double sum = 0, counted = 0;
		bool gap = false;

		for (end = first; end < n_rows && rows[end].time == rows[first].time &&
				  (once_per_interval || text_equal(rows[end].place, rows[first].place));
		     end++) {
			sum += rows[end].value;
			counted += rows[end].counted && (!once_per_interval || rows[end].value > 0);
			gap |= rows[end].starved;
		}
		/* Beside intervals, a row without a time is that of --summary. */
		if (has_intervals && rows[first].time == 0)
			continue;
		count->value += counted ? sum / counted : 0;
		count->counted |= counted > 0;
		starved |= gap && !counted;
	}
	if (starved && count->counted)
		reader_warn(reader,
			    "%s got no counter in some intervals or on some CPUs, so its sum is too low. "
			    "Record fewer events, or longer intervals.",
			    rows[0].event);
}

/* An event that some runs did not record is scaled to the whole time, as perf does for multiplexing. */
static void check_coverage(struct reader *reader, const struct rows *all, const struct stat_row *rows,
			   size_t n_rows, struct count *count)
{
	size_t n_runs = 0;
	double seconds = 0;
	bool is_cut = rows[n_rows - 1].time == 0;

	for (size_t i = 0; i < n_rows; i++) {
		if (rows[i].time == 0 || (i + 1 < n_rows && rows[i + 1].run == rows[i].run))
			continue;

		const struct run *run = &all->runs[rows[i].run];

		is_cut |= rows[i].time < run->end;
		seconds += run->end - run->start;
		n_runs++;
	}
	if (is_cut)
		reader_warn(reader,
			    "%s has no row for the last interval, so its sum is too low. The file "
			    "may be cut short.",
			    rows[0].event);
	if (seconds > 0 && n_runs < all->n_runs) {
		count->value *= all->last_time / seconds;
		reader_warn(reader, "%s is in only %zu of %zu runs, so its sum is scaled to the time of all.",
			    rows[0].event, n_runs, all->n_runs);
	}
}

static int read_perf_output(struct reader *reader, const struct buf *text, struct counts *counts)
{
	CLEANUP(rows_release) struct rows rows = { 0 };
	int r = read_rows(reader, text, &rows);

	if (r < 0)
		return r;
	if (!rows.count)
		return reader_fail(reader,
				   "holds no counts. Give the output of 'perf stat -x,' or 'perf stat -j', "
				   "or a JSON object of event -> count.");
	qsort(rows.items, rows.count, sizeof(*rows.items), compare_rows);
	counts->from_perf = true;
	if (rows.step_back)
		reader_warn(reader,
			    "the time goes back in line %zu, so the intervals do not give duration_time. "
			    "Join runs with 'perf stat -o FILE --append', and keep their order.",
			    rows.step_back);
	else if (rows.last_time > 0)
		counts->seconds = rows.last_time;
	for (size_t first = 0, end; first < rows.count; first = end) {
		const char *event = rows.items[first].event;
		struct count count = { 0 };

		for (end = first; end < rows.count && text_equal(rows.items[end].event, event);)
			end++;
		fold_event(reader, rows.items + first, end - first, rows.last_time > 0, &count);
		if (rows.n_runs)
			check_coverage(reader, &rows, rows.items + first, end - first, &count);
		if (!is_duration(event)) {
			count.text = xstrdup(event);
			*ARRAY_APPEND(counts->items, counts->n_items) = count;
		} else if (count.counted) {
			counts->seconds = count.value / (double)NS_PER_SECOND;
		}
	}
	return reader_check_size(reader, counts->n_items);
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

static int read_counts(struct reader *reader, const struct buf *text, struct counts *counts)
{
	const char *start = buf_text(text) + strspn(buf_text(text), " \t\n");
	CLEANUP(buf_release) struct buf lines = { 0 };

	if ((*start == '[' || text_after(start, "{\n")) && strstr(start, "\"counter-value\"") &&
	    unfold_objects(start, &lines))
		return read_perf_output(reader, &lines, counts);
	if (*start != '{' || strstr(start, "\"counter-value\""))
		return read_perf_output(reader, text, counts);

	/* A count may be past the largest integer that jansson holds. */
	json_auto_t *root =
		json_loadb(text->data, text->length, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
	int r = root ? 0 : reader_parse_json(reader, text, &root);

	return r < 0 ? r : read_object(reader, root, counts);
}

int counts_parse(const char *path, const struct buf *text, struct counts **counts, struct strings *warnings,
		 struct error *error)
{
	CLEANUP(counts_freep) struct counts *result = xcalloc(1, sizeof(*result));

	result->seconds = NAN;

	int r = read_counts(&(struct reader){ .path = path, .warnings = warnings, .error = error }, text,
			    result);

	if (r == 0)
		*counts = TAKE_PTR(result);
	return r;
}
