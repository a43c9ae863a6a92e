#include "run/recording.h"

#include <zstd.h>

#include "base/json.h"
#include "base/mem.h"

/* Between the recorder's clock and the daemon's readings. */
#define CLOCK_SLACK_SECONDS 0.05

#define RECORD_AGAIN "Record it again with 'pmuctl record'."

enum { MOST_PARTS = 1 << 20 };

/* Where a column's values go. */
struct column_use {
	struct measure *measure;
	struct run_parts *parts;
	size_t part;
	int event;
};

struct recording_reader {
	struct run *run;
	struct error *error;
	struct column_use *columns;
	size_t n_columns, n_intervals;
	double end, missed_seconds;
	bool has_head, has_end, has_reloaded, has_trimmed_end;
};

static void reader_release(struct recording_reader *reader)
{
	free(reader->columns);
}

bool recording_has_magic(const void *start, size_t size)
{
	return size >= 4 && memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0;
}

static int damaged(const struct recording_reader *reader, const char *what)
{
	return error_set(reader->error, -EINVAL, "is damaged after interval %zu: %s. " RECORD_AGAIN,
			 reader->n_intervals, what);
}

/* Only what says how it is counted. */
static void take_definitions(json_t *definitions, const json_t *table)
{
	const char *kind, *name;
	json_t *known, *entry;

	json_object_foreach(definitions, kind, known)
		json_object_foreach(json_object_get(table, kind), name, entry) {
			json_object_del(entry, "help");
			json_object_del(entry, "unit");
			json_object_del(entry, "sets");
			if (!json_object_get(known, name))
				json_object_set_new(known, name, json_array());
			json_array_append(json_object_get(known, name), entry);
		}
}

static int read_head(struct recording_reader *reader, const char *line)
{
	json_auto_t *head = json_loads(line, 0, NULL);
	const json_t *config = json_object_get(head, "config"), *table;
	struct run *run = reader->run;
	const char *name;
	json_t *fact;
	size_t i;

	if (!text_equal(json_text_at(head, "format"), RECORDING_FORMAT))
		return error_set(reader->error, -EINVAL,
				 "is compressed with zstd, but is not a recording of 'pmuctl record'. If it "
				 "holds counts, unpack it.");
	if (json_number_at(head, "version") != RECORDING_VERSION)
		return error_set(
			reader->error, -ENOTSUP,
			"is a recording of version %g, and this pmuctl reads version %d. Use a later pmuctl.",
			json_number_at(head, "version"), RECORDING_VERSION);
	json_object_foreach(json_object_get(head, "host"), name, fact)
		run_set_fact(run, name, json_string_value(fact));
	run_set_fact(run, "counts", run->choice.cgroup ? "a cgroup" : NULL);
	json_object_update(run->metrics, json_object_get(head, "metrics"));
	take_definitions(run->definitions, config);
	json_array_foreach(json_object_get(config, "tables"), i, table)
		take_definitions(run->definitions, table);
	run->has_command = json_object_get(head, "command") != NULL;
	run->started = fmax(json_number_at(head, "started"), 0);
	reader->has_head = true;
	return 0;
}

static int work_event(const char *name)
{
	static const char *const names[] = { [WORK_CYCLES] = "cpu_cycles",
					     [WORK_INSTRUCTIONS] = "inst_retired",
					     [WORK_STALLS] = "stall_backend" };

	for (int event = 0; event < WORK_MISSES; event++)
		if (text_equal(name, names[event]))
			return event;
	return WORK_MISSES; /* a cgroup's fourth event */
}

/* A workload's pods come and go, so they count as one. */
static char *cgroup_name(const json_t *column)
{
	const char *namespace = json_text_at(column, "namespace"),
		   *workload = json_text_at(column, "workload");

	if (namespace && workload)
		return xasprintf("%s/%s/%s", namespace, workload, json_text_at(column, "container") ?: "");
	return xasprintf("%s%s%s", namespace ?: "", namespace ? "/" : "", json_text_at(column, "cgroup"));
}

static bool is_at_or_below(const char *name, const char *chosen)
{
	const char *rest = text_after(name, chosen);

	return rest && (!*rest || *rest == '/');
}

static bool is_chosen(const struct run *run, const json_t *column, const char *cgroup)
{
	const char *chosen = run->choice.cgroup;

	if (!chosen || !cgroup)
		return !chosen && !cgroup && !json_text_at(column, "cpu");

	CLEANUP(freep)
	char *pod = xasprintf("%s/%s", json_text_at(column, "namespace") ?: "",
			      json_text_at(column, "pod") ?: "");

	return is_at_or_below(cgroup, chosen) || is_at_or_below(json_text_at(column, "cgroup"), chosen) ||
	       (json_text_at(column, "pod") && text_equal(pod, chosen));
}

static int read_column(struct recording_reader *reader, const char *line)
{
	json_auto_t *column = json_loads(line, 0, NULL);
	const char *name = json_text_at(column, "name"), *kind = json_text_at(column, "kind");
	const char *pmu = json_text_at(column, "pmu"), *cpu = json_text_at(column, "cpu");
	double number = json_number_at(column, "number");
	struct run *run = reader->run;

	if (!name || !(number >= 0 && number <= (double)reader->n_columns && number < RECORDING_MOST_COLUMNS))
		return damaged(reader, "a column has no name or no number");

	CLEANUP(freep) char *cgroup = json_text_at(column, "cgroup") ? cgroup_name(column) : NULL;
	struct column_use *use = (size_t)number == reader->n_columns
					 ? ARRAY_APPEND(reader->columns, reader->n_columns)
					 : &reader->columns[(size_t)number];
	bool is_event = text_equal(kind, "event");

	*use = (struct column_use){ 0 };
	if (is_chosen(run, column, cgroup)) {
		/* A cache or a mesh may name its events as a core does. */
		bool is_uncore =
			is_event && pmu && !json_text_at(column, "core") && !text_equal(pmu, "software");
		CLEANUP(freep)
		char *whole = xasprintf("%s%s%s", is_uncore ? pmu : "", is_uncore ? "/" : "", name);

		use->measure = run_measure(run, whole,
					   is_event                   ? MEASURE_EVENT
					   : text_equal(kind, "rate") ? MEASURE_RATE
								      : MEASURE_RATIO);
	}
	if (is_event && (cgroup || cpu) && !run->choice.cgroup) {
		use->parts = cgroup ? &run->cgroups : &run->cpus;
		use->part = run_part_number(use->parts, cgroup ?: cpu);
		use->event = work_event(name);
		run->is_too_large |= use->parts->count > MOST_PARTS;
	}
	return 0;
}

static int read_interval(struct recording_reader *reader, char *at)
{
	double end = strtod(at, &at), seconds = strtod(at, &at);

	if (!(seconds > 0 && end >= reader->end && end < 1e10 && seconds < 1e10))
		return damaged(reader, "an interval has no time");
	reader->missed_seconds += fmax(end - seconds - reader->end, 0);
	reader->end = end;
	reader->n_intervals++;
	reader->has_trimmed_end = !run_add_row(reader->run, end, seconds);
	if (reader->has_trimmed_end)
		return 0;
	for (const struct column_use *use = reader->columns;
	     *at == ' ' && use < reader->columns + reader->n_columns; use++) {
		if (at[1] == '-' && (at[2] == ' ' || !at[2])) {
			at += 2;
			continue;
		}

		double value = strtod(at, &at);
		double denominator = *at == ':' ? strtod(at + 1, &at) : 0;
		double variance = *at == ':' ? strtod(at + 1, &at) : 0;

		run_add(reader->run, use->measure, value, denominator, variance);
		if (use->parts)
			run_part_add(&use->parts->items[use->part], use->event, value);
	}
	return *at ? damaged(reader, "an interval does not fit its columns") : 0;
}

static void read_end(struct recording_reader *reader, const char *line)
{
	json_auto_t *end = json_loads(line, 0, NULL);
	double command_seconds = json_number_at(end, "command_seconds");
	struct run *run = reader->run;

	reader->has_end = true;
	run->exit_status = (int)json_integer_value(json_object_get(end, "exit_status"));
	if (command_seconds - reader->end > CLOCK_SLACK_SECONDS + command_seconds / 1000)
		reader->missed_seconds += command_seconds - reader->end;
	run->is_whole = command_seconds > 0 && !reader->has_trimmed_end && reader->missed_seconds < 1e-3;
	run->extra_seconds = run->is_whole ? fmax(reader->end - command_seconds, 0) : 0;
}

static int read_lines(struct recording_reader *reader, char *text)
{
	int r = 0;

	for (char *line, *rest; r == 0 && (line = strsep(&text, "\n")) && text;) {
		if (!reader->has_head)
			r = read_head(reader, line);
		else if (reader->has_end)
			r = error_set(reader->error, -EINVAL,
				      "holds several recordings. Put each in a file of its own, and name "
				      "their folder.");
		else if ((rest = (char *)text_after(line, "interval ")))
			r = read_interval(reader, rest);
		else if ((rest = (char *)text_after(line, "column ")))
			r = read_column(reader, rest);
		else if ((rest = (char *)text_after(line, "end ")))
			read_end(reader, rest);
		else if (text_equal(line, "reloaded"))
			reader->has_reloaded = true;
		else
			r = damaged(reader, "a line is of no known kind");
	}
	return r ?: reader->has_head ? 0 : read_head(reader, "");
}

static void ZSTD_freeDCtxp(ZSTD_DCtx **zstd)
{
	ZSTD_freeDCtx(*zstd);
}

static int read_frames(struct recording_reader *reader, FILE *stream)
{
	enum { STEP = 1 << 16 };
	CLEANUP(ZSTD_freeDCtxp) ZSTD_DCtx *zstd = ZSTD_createDCtx();
	CLEANUP(buf_release) struct buf text = { 0 };
	char bytes[STEP];
	int r = 0;

	for (size_t size; r == 0 && (size = fread(bytes, 1, sizeof(bytes), stream)) > 0;)
		for (ZSTD_inBuffer in = { bytes, size, 0 };
		     r == 0 && in.pos < in.size && !reader->run->is_too_large;) {
			ZSTD_outBuffer out = { buf_reserve(&text, STEP), STEP, 0 };
			size_t left = ZSTD_decompressStream(zstd, &out, &in);

			if (ZSTD_isError(left))
				return damaged(reader, ZSTD_getErrorName(left));
			buf_commit(&text, out.pos);
			if (text.length > RECORDING_LARGEST_FRAME)
				return reader->has_head ? damaged(reader, "a frame is too large")
							: read_head(reader, "");
			if (left == 0) {
				r = read_lines(reader, text.data);
				buf_clear(&text);
			}
		}
	return r == 0 && ferror(stream)
		       ? error_set(reader->error, -EIO, "cannot be read: %s.", strerror(errno))
		       : r;
}

/* A cgroup has its four events even without --cgroups.detail=all. */
static void derive_ipc(struct run *run)
{
	const struct measure *cycles = run_find(run, "cpu_cycles", true),
			     *instructions = run_find(run, "inst_retired", true);
	struct measure *ipc = cycles && instructions && !run_find(run, "ipc", false)
				      ? run_measure(run, "ipc", MEASURE_RATIO)
				      : NULL;

	for (size_t row = 0; ipc && row < MIN(cycles->n_cells, instructions->n_cells); row++)
		*ARRAY_APPEND(ipc->cells, ipc->n_cells) =
			(struct cell){ instructions->cells[row].numerator, cycles->cells[row].numerator, 0,
				       cycles->cells[row].is_set && instructions->cells[row].is_set };
}

int recording_read(FILE *stream, struct run *run, struct error *error)
{
	CLEANUP(reader_release) struct recording_reader reader = { .run = run, .error = error };
	int r = read_frames(&reader, stream);

	if (r < 0)
		return r;
	if (reader.n_intervals == 0)
		return error_set(error, -EINVAL, "%s before its first interval. " RECORD_AGAIN,
				 reader.has_end ? "ends" : "is cut short");
	if (!reader.has_end)
		strings_addf(&run->notes,
			     "%s is cut short, or still being written. Its first %.0f s are used.", run->name,
			     reader.end);
	if (reader.missed_seconds >= 0.5)
		strings_addf(&run->notes, "%s lacks %.0f s in which the daemon was paused or down.",
			     run->name, reader.missed_seconds);
	if (reader.has_reloaded)
		strings_addf(&run->notes, "The daemon's config changed while %s was recorded.", run->name);
	derive_ipc(run);
	/* Before a cgroup was made and after it ended, it counted nothing. */
	if (run->choice.cgroup)
		run_fill_with_zeros(run, NULL);
	return 0;
}
