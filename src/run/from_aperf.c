/*
 * APerf's perf_stat.bin: records in Rust's bincode, each with a time and a text. The text has a line for each
 * CPU and group, of what it counted since the record before:
 *
 *     CPU;METRIC;COUNT;...;ENABLED;RUNNING        the counts in the order of their events' names
 *     CPU;EVENT;COUNT;ENABLED;RUNNING             with --ungroup-pmu-events
 *     CPU METRIC; NUMERATORS; DENOMINATORS;SCALE  in old runs
 *
 * The two times are running totals, in seconds.
 */
#include <glob.h>

#include "base/json.h"
#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/architecture.h"
#include "formula/formula.h"
#include "run/inputs.h"
#include "table/vocabulary.h"

enum { LONGEST_TEXT = 64 << 20, MOST_FIELDS = 40 };

struct aperf_metric {
	const char *name;
	struct formula *value, *divisor;
	size_t *events, n_events; /* in the order of their names */
	double *counts;           /* of this record, by event */
	bool is_counted;
};

struct aperf {
	struct run *run;
	json_t *events, *event_numbers, *metric_numbers;
	struct strings event_names;
	struct aperf_metric *metrics;
	size_t n_metrics;
	double *counts; /* of events that are in no group, in this record; NAN if there is none */

	struct keymap lines;
	struct aperf_times {
		double enabled, running;
	} * times; /* by line */
	size_t n_times;
	double last_moment;
};

static void aperf_release(struct aperf *aperf)
{
	for (struct aperf_metric *metric = aperf->metrics; metric < aperf->metrics + aperf->n_metrics;
	     metric++) {
		formula_free(metric->value);
		formula_free(metric->divisor);
		free(metric->events);
		free(metric->counts);
	}
	json_decref(aperf->event_numbers);
	json_decref(aperf->metric_numbers);
	strings_release(&aperf->event_names);
	keymap_release(&aperf->lines);
	free(aperf->metrics);
	free(aperf->counts);
	free(aperf->times);
}

char *aperf_find_data(const char *folder)
{
	CLEANUP(buf_release) struct buf pattern = { 0 };
	CLEANUP(globfree) glob_t found = { 0 };

	for (const char *c = folder; *c; c++)
		buf_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
	buf_add_text(&pattern, "/perf_stat*.bin");
	return glob(pattern.data, 0, NULL, &found) == 0 ? xstrdup(found.gl_pathv[0]) : NULL;
}

static int resolve(void *numbers, const char *name, struct formula_operand *operand, struct error *error)
{
	const json_t *number = json_object_get(numbers, name);

	*operand = (struct formula_operand){ OPERAND_EVENT, .event = (size_t)json_integer_value(number) };
	return number ? 0 : error_set(error, -ENOENT, "%s is no event", name);
}

static bool has_event(void *numbers, const char *name)
{
	return json_object_get(numbers, name);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static void read_config(struct aperf *aperf, json_t *config)
{
	struct strings *names = &aperf->event_names;
	const char *name;
	json_t *value;

	aperf->events = json_object_get(config, "events");
	json_object_foreach(aperf->events, name, value)
		strings_add(names, name);
	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), compare_texts);
	for (size_t e = 0; e < names->count; e++)
		json_object_set_new(aperf->event_numbers, names->items[e], json_integer((json_int_t)e));
	aperf->counts = xcalloc(names->count + 1, sizeof(double));
	json_object_foreach(json_object_get(config, "metrics"), name, value) {
		const struct formula_scope scope = { resolve, has_event, .context = aperf->event_numbers };
		struct aperf_metric metric = { .name = name };
		struct error why;

		if (formula_compile(json_string_value(value) ?: "", &scope, &metric.value, &why) < 0) {
			strings_addf(&aperf->run->notes, "%s of %s is left out: %s", name, aperf->run->name,
				     why.message);
			continue;
		}
		metric.divisor = formula_divisor(metric.value);
		metric.counts = xcalloc(names->count + 1, sizeof(double));
		formula_add_events(metric.value, &metric.events, &metric.n_events);
		if (metric.n_events)
			qsort(metric.events, metric.n_events, sizeof(*metric.events), compare_numbers);
		json_object_set_new(aperf->metric_numbers, name, json_integer((json_int_t)aperf->n_metrics));
		json_object_set(json_object_get(aperf->run->definitions, "metrics"), name, value);
		*ARRAY_APPEND(aperf->metrics, aperf->n_metrics) = metric;
	}
}

static double add_words(const char *text)
{
	double sum = 0;

	for (char *end; strtod(text, &end), end != text; text = end)
		sum += strtod(text, NULL);
	return sum;
}

/* Their counts are not scaled to the whole time, so only ratios hold. */
static void read_old_line(struct aperf *aperf, char **fields)
{
	run_add(aperf->run, run_measure(aperf->run, strchr(fields[0], ' ') + 1, MEASURE_RATIO),
		add_words(fields[1]) * add_words(fields[3]), add_words(fields[2]), 0);
}

static double scale_of(struct aperf *aperf, char **fields, size_t n_fields)
{
	size_t line = keymap_number(&aperf->lines, keymap_hash(fields[0], strlen(fields[0])),
				    keymap_hash(fields[1], strlen(fields[1])));
	struct aperf_times *last =
		line == aperf->n_times ? ARRAY_APPEND(aperf->times, aperf->n_times) : &aperf->times[line];
	struct aperf_times now = { strtod(fields[n_fields - 2], NULL), strtod(fields[n_fields - 1], NULL) };
	double scale = now.running > last->running
			       ? (now.enabled - last->enabled) / (now.running - last->running)
			       : 0;

	*last = now;
	return scale;
}

static bool read_line(struct aperf *aperf, char *line, bool is_wanted)
{
	char *fields[MOST_FIELDS];
	size_t n_fields = 0;

	while (line && n_fields < MOST_FIELDS)
		fields[n_fields++] = strsep(&line, ";");
	if (n_fields == 4 && strchr(fields[0], ' ')) {
		if (is_wanted)
			read_old_line(aperf, fields);
		return true;
	}
	if (n_fields < 5)
		return false;

	const json_t *group = json_object_get(aperf->metric_numbers, fields[1]),
		     *event = json_object_get(aperf->event_numbers, fields[1]);
	struct aperf_metric *metric = group ? &aperf->metrics[json_integer_value(group)] : NULL;
	double scale = scale_of(aperf, fields, n_fields);

	if (metric && metric->n_events == n_fields - 4) {
		metric->is_counted |= scale > 0;
		for (size_t i = 0; i < metric->n_events; i++)
			metric->counts[metric->events[i]] += scale * strtod(fields[2 + i], NULL);
	} else if (event && n_fields == 5 && scale > 0) {
		double *count = &aperf->counts[json_integer_value(event)];

		*count = fmax(*count, 0) + scale * strtod(fields[2], NULL);
	}
	return true;
}

/* APerf's own names mislead: its Branches are mispredictions. */
static const char *event_name(const struct aperf *aperf, size_t event)
{
	const char *own = aperf->event_names.items[event];
	CLEANUP(spelling_release) struct spelling spelling = { 0 };
	bool is_arm = spelling_parse(json_text_at(aperf->events, own) ?: "", &spelling) &&
		      spelling.has_code && !spelling.terms && text_after(spelling.pmu ?: "", "armv8");
	const struct event *common = is_arm ? common_event_by_code(spelling.code) : NULL;

	return common                            ? common->name
	       : text_equal(own, "Cycles")       ? "cpu_cycles"
	       : text_equal(own, "Instructions") ? "inst_retired"
						 : own;
}

static void add_record(struct aperf *aperf)
{
	struct run *run = aperf->run;
	CLEANUP(freep) double *sums = xcalloc(aperf->event_names.count + 1, sizeof(double));
	CLEANUP(freep) double *n_groups = xcalloc(aperf->event_names.count + 1, sizeof(double));

	for (const struct aperf_metric *metric = aperf->metrics; metric < aperf->metrics + aperf->n_metrics;
	     metric++) {
		const double *counts = metric->is_counted ? metric->counts : aperf->counts;
		double value, weight = 1;

		if (formula_eval(metric->value, counts, 1, &value) &&
		    (!metric->divisor || formula_eval(metric->divisor, counts, 1, &weight)))
			run_add(run, run_measure(run, metric->name, MEASURE_RATIO), value * weight, weight,
				0);
		for (size_t i = 0; metric->is_counted && i < metric->n_events; i++) {
			sums[metric->events[i]] += counts[metric->events[i]];
			n_groups[metric->events[i]]++;
		}
	}
	for (size_t e = 0; e < aperf->event_names.count; e++)
		if (n_groups[e] > 0 || !isnan(aperf->counts[e]))
			run_add(run, run_measure(run, event_name(aperf, e), MEASURE_EVENT),
				n_groups[e] > 0 ? sums[e] / n_groups[e] : aperf->counts[e], 0, 0);
}

/* The first record is of an unknown time, and only starts the run. */
static bool read_record(struct aperf *aperf, const char *time, char *text)
{
	struct run *run = aperf->run;
	double moment;

	if (!parse_moment(time, 0, &moment) || (run->started && moment <= aperf->last_moment))
		return false;

	bool is_wanted = run->started && run_add_row(run, moment - run->started, moment - aperf->last_moment);

	run->started = run->started ?: moment;
	aperf->last_moment = moment;
	for (size_t e = 0; e < aperf->event_names.count; e++)
		aperf->counts[e] = NAN;
	for (struct aperf_metric *metric = aperf->metrics; metric < aperf->metrics + aperf->n_metrics;
	     metric++) {
		metric->is_counted = false;
		for (size_t i = 0; i < metric->n_events; i++)
			metric->counts[metric->events[i]] = 0;
	}
	for (char *line; (line = strsep(&text, "\n"));)
		if (*line && !read_line(aperf, line, is_wanted))
			return false;
	if (is_wanted)
		add_record(aperf);
	return true;
}

static bool read_text(FILE *data, struct buf *text)
{
	uint64_t length;

	buf_clear(text);
	if (fread(&length, sizeof(length), 1, data) != 1 || (length = le64toh(length)) > LONGEST_TEXT ||
	    fread(buf_reserve(text, (size_t)length), 1, (size_t)length, data) != length)
		return false;
	buf_commit(text, (size_t)length);
	return true;
}

int run_take_aperf(struct run *run, FILE *data, json_t *config, struct error *error)
{
	CLEANUP(aperf_release)
	struct aperf aperf = { .run = run, .event_numbers = json_object(), .metric_numbers = json_object() };
	CLEANUP(buf_release) struct buf time = { 0 }, text = { 0 };
	uint32_t variants[2]; /* of the data, whose number differs between versions, and of its time */
	size_t number = 1;

	read_config(&aperf, config);
	run_set_fact(run, "counts", "the host");
	for (; fread(variants, sizeof(variants), 1, data) == 1; number++) {
		bool is_whole = read_text(data, &time) && read_text(data, &text);

		if (!is_whole && feof(data)) {
			strings_addf(&run->notes, "%s is cut short in record %zu.", run->name, number);
			break;
		}
		if (!is_whole || !read_record(&aperf, time.data, text.data))
			return error_set(error, -EINVAL,
					 "record %zu of its PMU data is not in a form that APerf is known to "
					 "write. Record it with 'pmuctl record'.",
					 number);
	}
	if (aperf.n_times && !config)
		return error_set(
			error, -ENOENT,
			"lacks pmu_config.json, which says what was counted. Unpack APerf's whole archive.");
	return 0;
}
