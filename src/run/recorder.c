#include <fcntl.h>
#include <math.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/mem.h"
#include "run/recording.h"
#include "scrape/span.h"

struct recorder {
	char *path;
	struct outfile file; /* until the first interval */
	int fd;
	ZSTD_CCtx *zstd;
	struct buf text, frame;
	size_t n_intervals;

	struct exposition *last;
	double last_at, end; /* of that scrape: by the caller's clock, and in the file */
	size_t *columns;     /* for each of its series, its column's number and 1; or 0 */
	size_t n_columns;
};

/* The series that make columns. Without a `denominator`, they are counts. */
static const struct family {
	const char *name, *denominator, *variance, *negative, *as_metric;
} families[] = {
	{ .name = "pmu_events_total" },
	{ "pmu_metric_numerator_total", "pmu_metric_denominator_total", "pmu_metric_variance_total",
	  .negative = NULL },
	{ "pmu_metric_positive_total", "pmu_metric_denominator_total", "pmu_metric_variance_total",
	  .negative = "pmu_metric_negative_total" },
	{ "pmu_memory_read_bytes_total", .as_metric = "memory_read_bytes" },
	{ "pmu_memory_written_bytes_total", .as_metric = "memory_written_bytes" },
	{ "pmu_memory_transferred_bytes_total", .as_metric = "memory_transferred_bytes" },
	{ .name = "pmu_cpu_events_total" },
	{ .name = "pmu_cgroup_events_total" },
	{ "pmu_cgroup_metric_numerator_total", .denominator = "pmu_cgroup_metric_denominator_total" },
	{ "pmu_cgroup_metric_positive_total", "pmu_cgroup_metric_denominator_total",
	  .negative = "pmu_cgroup_metric_negative_total" },
};

static void add_json_line(struct buf *text, const char *word, json_t *value)
{
	CLEANUP(freep) char *dumped = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));

	buf_printf(text, "%s%s\n", word, dumped);
	json_decref(value);
}

static int write_frame(struct recorder *recorder, struct error *error)
{
	size_t room = ZSTD_compressBound(recorder->text.length);
	char *bytes = buf_reserve(&recorder->frame, room);
	size_t size = ZSTD_compress2(recorder->zstd, bytes, room, recorder->text.data, recorder->text.length);

	if (ZSTD_isError(size))
		out_of_memory();
	buf_clear(&recorder->text);
	for (ssize_t written; size > 0; size -= (size_t)written, bytes += written)
		if ((written = write(recorder->fd, bytes, size)) < 0)
			return error_set(error, negative_errno(),
					 "%s: cannot be written: %s. Check the free space.", recorder->path,
					 strerror(errno));
	return 0;
}

static void add_to_list(json_t *facts, const char *name, const char *text)
{
	const char *before = json_string_value(json_object_get(facts, name));

	if (text && !(before && strstr(before, text)))
		json_object_set_new(facts, name,
				    json_sprintf("%s%s%s", before ?: "", before ? ", " : "", text));
}

static json_t *host_facts(const struct exposition *scrape)
{
	const struct series *kernel = exposition_first(scrape, "pmu_kernel_info");
	json_t *facts = json_object();
	double cpus = 0;

	exposition_foreach(info, scrape, "pmu_info") {
		add_to_list(facts, "core", info->core);
		add_to_list(facts, "midr", info->midr);
		add_to_list(facts, "model", info->model);
		add_to_list(facts, "platform", info->platform);
		add_to_list(facts, "virtualized", info->virtualized);
		cpus += fmax(exposition_value(scrape, &(struct series){ .name = "pmu_cpus",
									.pmu = info->pmu,
									.core = info->core }),
			     0);
	}
	add_to_list(facts, "kernel", kernel ? kernel->release : NULL);
	add_to_list(facts, "page_size", kernel ? kernel->page_size : NULL);
	json_object_set_new(facts, "cpus", json_sprintf("%.0f", cpus));
	add_to_list(facts, "counts", "the host");
	return facts;
}

static json_t *head_json(const struct recording_head *head, const struct exposition *scrape)
{
	json_t *metrics = json_object(), *command = head->command ? json_array() : NULL;

	exposition_foreach(info, scrape, "pmu_metric_info")
		json_object_set_new(metrics, info->metric,
				    json_pack("{ss* ss*}", "unit", info->unit, "help", info->help));
	for (char *const *word = head->command; word && *word; word++)
		json_array_append_new(command, json_printable(*word));
	return json_pack("{ss si ss sf ss* so* so so so*}", "format", RECORDING_FORMAT, "version",
			 RECORDING_VERSION, "writer", "pmuctl " PMU_VERSION, "started", head->started,
			 "source", head->source, "command", command, "host", host_facts(scrape), "metrics",
			 metrics, "config", head->config ? json_loads(head->config, 0, NULL) : NULL);
}

int recorder_start(const char *path, bool keeps_old, const struct recording_head *head,
		   struct exposition *first, struct recorder **out, struct error *error)
{
	CLEANUP(recorder_freep) struct recorder *recorder = xmalloc(sizeof(*recorder));

	*recorder = (struct recorder){ xstrdup(path),
				       { .keeps_old = keeps_old },
				       -1,
				       ZSTD_createCCtx(),
				       .last = first,
				       .columns = xcalloc(first->count + 1, sizeof(*recorder->columns)) };
	ZSTD_CCtx_setParameter(recorder->zstd, ZSTD_c_checksumFlag, 1);

	int r = outfile_open(&recorder->file, recorder->path, error);

	if (r < 0)
		return r;
	recorder->fd = fcntl(fileno(recorder->file.stream), F_DUPFD_CLOEXEC, 0);
	add_json_line(&recorder->text, "", head_json(head, first));
	r = write_frame(recorder, error);
	if (r == 0)
		*out = TAKE_PTR(recorder);
	return r;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	closep(&recorder->fd);
	outfile_release(&recorder->file);
	ZSTD_freeCCtx(recorder->zstd);
	buf_release(&recorder->text);
	buf_release(&recorder->frame);
	exposition_free(recorder->last);
	free(recorder->columns);
	free(recorder->path);
	free(recorder);
}

static bool is_recorded(const struct series *series)
{
	return !series->cpu || text_equal(series->event, "cpu_cycles") ||
	       text_equal(series->event, "inst_retired");
}

static struct series sibling(const struct series *series, const char *name)
{
	struct series key = *series;

	key.name = name;
	return key;
}

static bool has_denominator(const struct exposition *scrape, const struct family *family,
			    const struct series *series)
{
	struct series key = sibling(series, family->denominator);

	return family->denominator && exposition_find(scrape, &key);
}

static json_t *column_json(const struct exposition *scrape, const struct family *family,
			   const struct series *series, size_t number)
{
	const char *kind = series->event                             ? "event"
			   : has_denominator(scrape, family, series) ? "ratio"
								     : "rate";

	return json_pack("{sI ss ss* ss* ss* ss* ss* ss* ss* ss* ss*}", "number", (json_int_t)number, "kind", kind, "name",
			 series->event ?: series->metric ?: family->as_metric, "pmu", series->pmu, "core", series->core, "cpu", series->cpu,
			 "cgroup", series->cgroup, "namespace", series->namespace, "pod", series->pod, "container", series->container, "workload", series->workload);
}

/* A cgroup that is new since the last scrape has counted all of its total since then. */
static double growth(const struct span *span, const struct series *series, const char *name,
		     bool is_new_cgroup)
{
	struct series key = sibling(series, name);

	return is_new_cgroup ? exposition_value(span->newer, &key) : span_growth(span, &key);
}

static void add_value(struct buf *text, const struct span *span, double seconds, const struct family *family,
		      const struct series *series)
{
	bool is_new = series->cgroup && exposition_first(span->older, family->name) &&
		      !exposition_find(span->older, series) && !family->negative;
	double value = growth(span, series, family->name, is_new) -
		       (family->negative ? growth(span, series, family->negative, false) : 0);
	bool is_ratio = has_denominator(span->newer, family, series);
	double denominator = is_ratio ? growth(span, series, family->denominator, is_new) : 0;
	double variance = family->variance ? growth(span, series, family->variance, false) : 0;

	if (text_equal(series->pmu, "software"))
		value *= seconds / span->software_seconds;
	if (!isfinite(value + denominator))
		buf_add_text(text, " -");
	else if (!family->denominator)
		buf_printf(text, " %.0f", value);
	else
		buf_printf(text, " %.9g:%.9g:%.3g", value, denominator, fmax(variance, 0));
}

struct recorded_column {
	const struct family *family;
	const struct series *series; /* NULL for a free number */
};

/* Series keep their numbers, and new ones take those that are free. Returns the columns by number. */
static struct recorded_column *number_columns(struct recorder *recorder, const struct exposition *scrape,
					      size_t *numbers)
{
	struct recorded_column *columns = xcalloc(recorder->n_columns + scrape->count + 1, sizeof(*columns));
	size_t next_free = 0;

	for (int takes_new = 0; takes_new < 2; takes_new++)
		for (const struct family *family = families; family < families + ARRAY_SIZE(families);
		     family++)
			exposition_foreach(series, scrape, family->name) {
				const struct series *old = exposition_find(recorder->last, series);
				size_t *number = &numbers[series - scrape->series];

				if (*number || !is_recorded(series))
					continue;
				*number = old && !takes_new ? recorder->columns[old - recorder->last->series]
							    : 0;
				if (takes_new) {
					while (columns[next_free].series)
						next_free++;
					*number = next_free + 1;
					recorder->n_columns = MAX(recorder->n_columns, *number);
					add_json_line(&recorder->text, "column ",
						      column_json(scrape, family, series, next_free));
				}
				if (*number)
					columns[*number - 1] = (struct recorded_column){ family, series };
			}
	return columns;
}

/* Totals stand still in a pause, while the daemon's clock goes on. */
static bool has_paused(const struct span *span)
{
	return span_growth(span, &(struct series){ .name = "pmu_exporter_pauses_total" }) > 0 ||
	       exposition_single(span->older, "pmu_paused") == 1;
}

static bool has_new_config(const struct exposition *older, const struct exposition *newer)
{
	const struct series *before = exposition_first(older, "pmu_config_info"),
			    *now = exposition_first(newer, "pmu_config_info");

	return before && now && !text_equal(before->sha256, now->sha256);
}

int recorder_add(struct recorder *recorder, struct exposition *scrape, double at, struct error *error)
{
	if (span_is_too_soon(recorder->last, scrape)) {
		exposition_free(scrape);
		return 1;
	}

	struct span span = span_between(recorder->last, scrape);
	double seconds = isnan(span.hardware_seconds) ? span.software_seconds : span.hardware_seconds;
	size_t *numbers = xcalloc(scrape->count + 1, sizeof(*numbers));
	CLEANUP(freep) struct recorded_column *columns = number_columns(recorder, scrape, numbers);

	recorder->end += seconds > 0 ? seconds : at - recorder->last_at;
	if (has_new_config(recorder->last, scrape))
		buf_add_text(&recorder->text, "reloaded\n");
	if (seconds > 0 && !has_paused(&span)) {
		buf_printf(&recorder->text, "interval %.6f %.6f", recorder->end, seconds);
		for (size_t i = 0; i < recorder->n_columns; i++)
			if (columns[i].series)
				add_value(&recorder->text, &span, seconds, columns[i].family,
					  columns[i].series);
			else
				buf_add_text(&recorder->text, " -");
		buf_add_char(&recorder->text, '\n');
		recorder->n_intervals++;
	}
	exposition_free(recorder->last);
	free(recorder->columns);
	recorder->last = scrape;
	recorder->last_at = at;
	recorder->columns = numbers;

	int r = recorder->text.length ? write_frame(recorder, error) : 0;

	return r == 0 && recorder->n_intervals && recorder->file.stream
		       ? outfile_commit(&recorder->file, error)
		       : r;
}

int recorder_finish(struct recorder *recorder, int exit_status, double command_seconds, struct error *error)
{
	add_json_line(&recorder->text, "end ",
		      json_pack("{si sf}", "exit_status", exit_status, "command_seconds", command_seconds));
	return write_frame(recorder, error);
}

size_t recorder_intervals(const struct recorder *recorder)
{
	return recorder->n_intervals;
}
