#include "formats/counts/perf_sums.h"

#include <inttypes.h>
#include <math.h>

#include "base/keymap.h"
#include "base/mem.h"
#include "base/parse.h"
#include "formats/counts/perf_stat.h"

/* Rows wait in a batch, so that a file that a spreadsheet sorted by event still pairs them. */
enum { BATCH_ROWS = 1 << 17, MOST_SETS = 1 << 14, MOST_CORE_PMUS = 8, DURATION = INT32_MAX };

struct row {
	double time, value;
	uint64_t place;
	uint32_t item;
	float running;
	bool counted;
};

struct summer {
	struct reader *reader;
	struct counts *counts;
	struct keymap events, core_pmus, sets;
	struct item_state {
		int core_pmu; /* its number, or -1 */
		size_t last_interval;
	} * items;
	struct row *rows;
	size_t n_rows, n_intervals, n_whole_runs;
	double length; /* of all intervals; one of unknown length counts as 1 */
	bool lacks_length;
	uint64_t step_back; /* the first line whose time goes back within a run, or 0 */

	struct run_times {
		double first, previous, latest, folded;
	} run;
};

static void summer_release(struct summer *summer)
{
	keymap_release(&summer->events);
	keymap_release(&summer->core_pmus);
	keymap_release(&summer->sets);
	free(summer->items);
	free(summer->rows);
}

static uint32_t number_event(struct summer *summer, const char *event)
{
	struct counts *counts = summer->counts;
	CLEANUP(spelling_release) struct spelling spelling = { 0 };
	size_t item = keymap_number(&summer->events, keymap_hash(event, strlen(event)), 0), n_states = item;

	if (item < counts->n_items)
		return (uint32_t)item;
	ARRAY_APPEND(counts->items, counts->n_items)->text = xstrdup(event);
	ARRAY_APPEND(summer->items, n_states)->core_pmu = -1;
	if (spelling_parse(event, &spelling) && spelling.pmu && pmu_name_is_core(spelling.pmu)) {
		uint32_t pmu =
			keymap_number(&summer->core_pmus, keymap_hash(spelling.pmu, strlen(spelling.pmu)), 0);

		summer->items[item].core_pmu = pmu < MOST_CORE_PMUS ? (int)pmu : -1;
	}
	return (uint32_t)item;
}

/*
 * A task on unlike cores is counted by each PMU only while it runs there, and perf scales every row up to the
 * whole time. This scales each PMU's rows back to its share. CPU-wide rows are whole: their PMUs run side by
 * side, so their times add up to more than 100%, or else multiplexing keeps each PMU's counters all busy.
 */
static void undo_scaling_across_pmus(const struct summer *summer, struct row *rows, size_t count)
{
	enum { ALL_COUNTERS_BUSY = 550 };
	double longest[MOST_CORE_PMUS] = { 0 }, busy[MOST_CORE_PMUS] = { 0 }, all_longest = 0, all_busy = 0;
	bool has_free_counters = false;
	size_t n_pmus = 0;

	for (size_t i = 0; i < count; i++) {
		int pmu = summer->items[rows[i].item].core_pmu;

		if (pmu >= 0 && rows[i].counted) {
			longest[pmu] = MAX(longest[pmu], (double)rows[i].running);
			busy[pmu] += rows[i].running;
		}
	}
	for (size_t pmu = 0; pmu < MOST_CORE_PMUS; pmu++) {
		n_pmus += longest[pmu] > 0;
		all_longest += longest[pmu];
		all_busy += busy[pmu];
		has_free_counters |= longest[pmu] > 0 && busy[pmu] < ALL_COUNTERS_BUSY;
	}
	for (size_t i = 0; n_pmus > 1 && all_longest <= 101 && has_free_counters && i < count; i++) {
		int pmu = summer->items[rows[i].item].core_pmu;

		if (pmu >= 0)
			rows[i].value *=
				all_longest >= 99 ? longest[pmu] / all_longest : busy[pmu] / all_busy;
	}
}

/* An event that is listed in several groups gives its mean. Returns the number of rows that remain. */
static int merge_repeats(const struct summer *summer, struct row *rows, size_t count)
{
	size_t kept = 0, fewest = SIZE_MAX, most = 0;
	const char *differing = NULL;

	for (size_t first = 0, end; first < count; first = end) {
		struct row merged = rows[first];
		double sum = 0, counted = 0;

		for (end = first; end < count && rows[end].item == merged.item; end++) {
			sum += rows[end].counted ? rows[end].value : 0;
			counted += rows[end].counted;
			if (rows[end].counted && merged.counted &&
			    MIN(rows[end].running, merged.running) == 100 &&
			    fabs(rows[end].value - merged.value) > 0.05 * merged.value)
				differing = summer->counts->items[merged.item].text;
		}
		fewest = MIN(fewest, end - first);
		most = MAX(most, end - first);
		merged.counted = counted > 0;
		merged.value = counted ? sum / counted : NAN;
		/* A task that slept has nothing to count; an event that was enabled and never ran was
		 * starved. */
		if (merged.counted || merged.running == 0)
			rows[kept++] = merged;
	}
	if (differing && fewest != most)
		return reader_fail(summer->reader,
				   "holds runs of different events, as %s has several counts, and nothing "
				   "marks where each starts. Join them with 'perf stat -o FILE --append'.",
				   differing);
	return (int)kept;
}

/* The rows are of one place in one interval, in the order of their events. */
static int fold_place(struct summer *summer, struct row *rows, size_t count, double length)
{
	struct counts *counts = summer->counts;
	uint64_t signature = 0;

	undo_scaling_across_pmus(summer, rows, count);

	int kept = merge_repeats(summer, rows, count);

	if (kept <= 0)
		return kept;
	for (int i = 0; i < kept; i++)
		signature = keymap_hash((char *)(uint64_t[]){ signature, rows[i].item, rows[i].counted },
					3 * sizeof(uint64_t));

	size_t number = keymap_number(&summer->sets, signature, (uint64_t)kept);

	if (number == MOST_SETS)
		return reader_fail(summer->reader,
				   "has more than %d different sets of events that were counted together. "
				   "Record fewer events, or longer intervals.",
				   MOST_SETS);
	if (number == counts->n_sets)
		*ARRAY_APPEND(counts->sets, counts->n_sets) =
			(struct count_set){ xcalloc((size_t)kept, sizeof(struct count_set_member)),
					    (size_t)kept, 0 };
	counts->sets[number].weight += length;
	for (int i = 0; i < kept; i++) {
		counts->sets[number].members[i].item = rows[i].item;
		counts->sets[number].members[i].value += rows[i].value;
		counts->items[rows[i].item].value += rows[i].counted ? rows[i].value : 0;
		counts->items[rows[i].item].counted |= rows[i].counted;
	}
	return 0;
}

/* Time passes once, however many CPUs report it. */
static double interval_length(struct summer *summer, const struct row *rows, size_t count)
{
	double sum = 0, reports = 0, by_clock = rows[0].time - summer->run.folded;

	for (size_t i = 0; i < count; i++) {
		if (rows[i].item == DURATION && rows[i].counted && rows[i].value > 0) {
			sum += rows[i].value;
			reports++;
		}
	}
	summer->run.folded = rows[0].time;
	if (reports)
		return sum / reports / NS_PER_SECOND;
	summer->lacks_length |= by_clock <= 0 || summer->step_back;
	return by_clock > 0 ? by_clock : 1;
}

static int fold_interval(struct summer *summer, struct row *rows, size_t count)
{
	double length = interval_length(summer, rows, count);
	int r = 0;

	summer->length += length;
	summer->n_intervals++;
	summer->n_whole_runs += rows[0].time == 0;
	for (size_t first = 0, end; r == 0 && first < count; first = end) {
		size_t n_events = 0;

		for (end = first; end < count && rows[end].place == rows[first].place; end++) {
			if (rows[end].item == DURATION)
				continue;
			n_events++;
			if (summer->items[rows[end].item].last_interval != summer->n_intervals)
				summer->counts->items[rows[end].item].coverage += length;
			summer->items[rows[end].item].last_interval = summer->n_intervals;
		}
		r = fold_place(summer, rows + first, n_events, length);
	}
	counts_end_part(summer->counts, summer->length, summer->n_intervals, false);
	return r;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	if (a->place != b->place)
		return a->place > b->place ? 1 : -1;
	return (a->item > b->item) - (a->item < b->item);
}

static int fold_batch(struct summer *summer)
{
	struct row *rows = summer->rows;
	int r = 0;

	if (summer->n_rows)
		qsort(rows, summer->n_rows, sizeof(*rows), compare_rows);
	for (size_t first = 0, end; r == 0 && first < summer->n_rows; first = end) {
		for (end = first; end < summer->n_rows && rows[end].time == rows[first].time;)
			end++;
		/* Beside intervals, a row without a time is that of --summary. */
		if (rows[first].time > 0 || summer->run.latest == 0)
			r = fold_interval(summer, rows + first, end - first);
	}
	free(TAKE_PTR(summer->rows));
	summer->n_rows = 0;
	return r;
}

/* Only the text for people says how many repeats there were. Two is the safe guess. */
static void note_spread(struct counts *counts, uint32_t item, double spread)
{
	double *largest = item == DURATION ? &counts->seconds_spread : &counts->items[item].spread;

	*largest = MAX(*largest, spread);
	counts->repeats = counts->repeats ?: spread > 0 ? 2 : 0;
}

static void note_repeats(struct counts *counts, const char *heading)
{
	const char *bracket = strrchr(heading, '(');
	char *end = NULL;
	unsigned long repeats = bracket ? strtoul(bracket + 1, &end, 10) : 0;

	if (end && text_after(end, " runs)"))
		counts->repeats = (unsigned)repeats;
}

static int add_row(struct summer *summer, const struct stat_row *row, uint64_t line)
{
	struct run_times *run = &summer->run;
	int r = summer->n_rows >= BATCH_ROWS && row->time > run->latest ? fold_batch(summer) : 0;

	if (row->time > 0) {
		run->first = run->first ?: row->time;
		/* A file that was sorted by event or by CPU comes back to the very same time. */
		if ((row->time <= run->folded || (row->time < run->previous && row->time != run->first)) &&
		    !summer->step_back)
			summer->step_back = line;
		run->previous = row->time;
		run->latest = MAX(run->latest, row->time);
	}
	*ARRAY_APPEND(summer->rows, summer->n_rows) = (struct row){
		.time = row->time,
		.value = row->value,
		.place = keymap_hash(row->place, strlen(row->place)),
		.item = stat_event_is_duration(row->event) ? DURATION : number_event(summer, row->event),
		.running = (float)row->running,
		.counted = row->counted,
	};
	note_spread(summer->counts, summer->rows[summer->n_rows - 1].item, row->spread);
	return r ?: reader_check_size(summer->reader, summer->counts->n_items);
}

/* Runs without intervals give their mean. */
static void finish(const struct summer *summer)
{
	struct counts *counts = summer->counts;
	double runs = summer->n_whole_runs == summer->n_intervals ? (double)summer->n_whole_runs : 1;

	counts_end_part(counts, summer->length, summer->n_intervals, true);
	counts->from_perf = true;
	counts->has_intervals = summer->n_whole_runs < summer->n_intervals;
	counts->seconds = summer->lacks_length ? NAN : summer->length / runs;
	for (size_t i = 0; i < counts->n_items; i++) {
		counts->items[i].value /= runs;
		counts->items[i].coverage /= summer->length;
	}
	for (size_t i = 0; i < counts->n_sets; i++)
		for (size_t k = 0; k < counts->sets[i].n_members; k++)
			counts->sets[i].members[k].value /= runs;
	if (summer->step_back && summer->lacks_length)
		reader_warn(summer->reader,
			    "the time goes back in line %" PRIu64
			    ", so the intervals do not give duration_time. "
			    "Join runs with 'perf stat -o FILE --append', and keep their order.",
			    summer->step_back);
}

/* perf writes to standard error, as the program that it runs may: so other lines are passed over. */
int perf_sums_read(struct reader *reader, struct lines *lines, const char *first, struct counts *counts)
{
	CLEANUP(summer_release) struct summer summer = { .reader = reader, .counts = counts };
	uint64_t foreign = 0, first_foreign = 0;
	char *line = (char *)first;
	bool is_text = false;
	int r = first ? 1 : lines_next(lines, &line, reader->error);

	for (; r > 0; r = r ?: lines_next(lines, &line, reader->error)) {
		struct stat_row row = { 0 };

		r = 0;
		switch (stat_line_parse(line, &is_text, &row)) {
		case STAT_LINE_COUNT:
			r = add_row(&summer, &row, lines->number);
			free(row.event);
			free(row.place);
			break;
		case STAT_LINE_NEW_RUN:
			note_repeats(counts, line);
			/* The text of -I --summary has a heading before the summary. */
			if (is_text && summer.run.latest > 0)
				break;
			r = fold_batch(&summer);
			summer.run = (struct run_times){ 0 };
			break;
		case STAT_LINE_DAMAGED:
			return reader_fail(reader,
					   "line %" PRIu64
					   " has a count that cannot be read for certain: '%.60s'. "
					   "Write it in plain digits, as perf does.",
					   lines->number, line);
		case STAT_LINE_FOREIGN:
			first_foreign = foreign++ ? first_foreign : lines->number;
			break;
		case STAT_LINE_NO_COUNT:
			break;
		}
	}
	r = r ?: fold_batch(&summer);
	if (r < 0)
		return r;
	if (!summer.n_intervals)
		return reader_fail(reader, "holds no counts. Give the output of 'perf stat' or 'pmuctl stat "
					   "--json', or a JSON object of event -> count.");
	if (foreign)
		reader_warn(reader,
			    "line %" PRIu64 " is not a count from perf stat. Such lines are skipped: %" PRIu64
			    " in all.",
			    first_foreign, foreign);
	finish(&summer);
	return 0;
}
