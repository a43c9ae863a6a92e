#include "run/run.h"

#include <math.h>

#include "base/mem.h"

struct run *run_new(const char *name, const struct run_choice *choice)
{
	struct run *run = xmalloc(sizeof(*run));

	*run = (struct run){ xstrdup(name), *choice, .host = json_object(), .metrics = json_object(),
			     .definitions = json_pack("{s{} s{}}", "events", "metrics") };
	return run;
}

static void release_parts(struct run_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++)
		free(parts->items[i].name);
	free(parts->items);
	keymap_release(&parts->numbers);
}

void run_free(struct run *run)
{
	if (!run)
		return;
	for (size_t i = 0; i < run->n_measures; i++) {
		free(run->measures[i]->name);
		free(run->measures[i]->cells);
		free(run->measures[i]);
	}
	release_parts(&run->cpus);
	release_parts(&run->cgroups);
	keymap_release(&run->numbers);
	strings_release(&run->notes);
	json_decref(run->host);
	json_decref(run->metrics);
	json_decref(run->definitions);
	free(run->measures);
	free(run->rows);
	free(run->name);
	free(run);
}

bool run_add_row(struct run *run, double end, double seconds)
{
	double middle = end - seconds / 2;

	if (!run->has_repeats && (middle < run->choice.from || (run->choice.to && middle > run->choice.to)))
		return false;
	run->is_too_large |= run->n_rows == RUN_MOST_ROWS;
	if (!run->is_too_large)
		*ARRAY_APPEND(run->rows, run->n_rows) = (struct run_row){ end, seconds };
	return !run->is_too_large;
}

const struct measure *run_find(const struct run *run, const char *name, bool is_event)
{
	long number = keymap_find(&run->numbers, keymap_hash(name, strlen(name)), is_event);

	return number < 0 ? NULL : run->measures[number];
}

struct measure *run_measure(struct run *run, const char *name, enum measure_kind kind)
{
	run->is_too_large |= run->n_measures == RUN_MOST_MEASURES;
	if (run->is_too_large)
		return NULL;

	size_t number = keymap_number(&run->numbers, keymap_hash(name, strlen(name)), kind == MEASURE_EVENT);

	if (number == run->n_measures) {
		struct measure *measure = xmalloc(sizeof(*measure));

		*measure = (struct measure){ .name = xstrdup(name), .kind = kind };
		*ARRAY_APPEND(run->measures, run->n_measures) = measure;
	}
	return run->measures[number];
}

static void extend_to_last_row(struct run *run, struct measure *measure)
{
	run->n_cells += run->n_rows - measure->n_cells;
	run->is_too_large |= run->n_cells > RUN_MOST_CELLS;
	while (measure->n_cells < run->n_rows)
		(void)ARRAY_APPEND(measure->cells, measure->n_cells);
}

void run_add(struct run *run, struct measure *measure, double numerator, double denominator, double variance)
{
	if (!measure || run->is_too_large || !isfinite(numerator) ||
	    (measure->kind == MEASURE_RATIO && !(denominator >= 0)))
		return;
	extend_to_last_row(run, measure);

	struct cell *cell = &measure->cells[run->n_rows - 1];

	cell->is_set = true;
	cell->numerator += numerator;
	cell->variance += variance > 0 && variance < 1e38 ? (float)variance : 0;
	cell->denominator = measure->kind == MEASURE_RATIO ? cell->denominator + denominator
							   : run->rows[run->n_rows - 1].seconds;
}

void run_fill_with_zeros(struct run *run, const bool *rows)
{
	for (size_t i = 0; i < run->n_measures && !run->is_too_large; i++) {
		struct measure *measure = run->measures[i];

		if (measure->kind == MEASURE_RATIO || !measure->n_cells)
			continue;
		extend_to_last_row(run, measure);
		for (size_t row = 0; row < measure->n_cells; row++)
			if (!measure->cells[row].is_set && (!rows || rows[row]))
				measure->cells[row] =
					(struct cell){ 0, run->rows[row].seconds, .is_set = true };
	}
}

size_t run_part_number(struct run_parts *parts, const char *name)
{
	size_t number = keymap_number(&parts->numbers, keymap_hash(name, strlen(name)), 0);

	if (number == parts->count)
		*ARRAY_APPEND(parts->items, parts->count) =
			(struct run_part){ xstrdup(name), { NAN, NAN, NAN, NAN } };
	return number;
}

void run_part_add(struct run_part *part, int event, double count)
{
	part->counts[event] = count + (isnan(part->counts[event]) ? 0 : part->counts[event]);
}

static int compare_cycles(const void *a, const void *b)
{
	double one = fmax(((const struct run_part *)a)->counts[WORK_CYCLES], 0),
	       two = fmax(((const struct run_part *)b)->counts[WORK_CYCLES], 0);

	return (one < two) - (one > two);
}

struct run_part *run_parts_sorted(const struct run_parts *parts, int (*compare)(const void *, const void *))
{
	struct run_part *sorted = xcalloc(parts->count + 1, sizeof(*sorted));

	for (size_t i = 0; i < parts->count; i++)
		sorted[i] = parts->items[i];
	qsort(sorted, parts->count, sizeof(*sorted), compare ?: compare_cycles);
	return sorted;
}

const char *run_fact(const struct run *run, const char *name)
{
	return json_string_value(json_object_get(run->host, name));
}

void run_set_fact(struct run *run, const char *name, const char *text)
{
	if (text && *text)
		json_object_set_new(run->host, name, json_string(text));
}

struct cell measure_sum(const struct measure *measure, size_t first, size_t end)
{
	struct cell sum = { 0 };

	for (size_t row = first; row < MIN(end, measure->n_cells); row++) {
		sum.numerator += measure->cells[row].numerator;
		sum.denominator += measure->cells[row].denominator;
		sum.variance += measure->cells[row].variance;
		sum.is_set |= measure->cells[row].is_set;
	}
	return sum;
}

double run_seconds(const struct run *run)
{
	double seconds = 0;

	for (size_t row = 0; row < run->n_rows; row++)
		seconds += run->rows[row].seconds;
	return seconds;
}

static void add_repeat(struct run *run, const struct run *other, size_t first, size_t end, double seconds)
{
	if (!run_add_row(run, 0, seconds))
		return;
	for (size_t i = 0; i < other->n_measures; i++) {
		const struct measure *measure = other->measures[i];
		struct cell sum = measure_sum(measure, first, end);

		/* One that was counted for only a part of the time is scaled to the whole. */
		if (measure->kind != MEASURE_RATIO && sum.denominator > 0)
			sum.numerator *= seconds / sum.denominator;
		if (sum.is_set)
			run_add(run, run_measure(run, measure->name, measure->kind), sum.numerator,
				sum.denominator, sum.variance);
	}
}

void run_add_repeats(struct run *run, const struct run *other)
{
	if (run->n_rows == 0) {
		run->is_whole = other->is_whole;
		json_object_update(run->host, other->host);
		json_object_update(run->metrics, other->metrics);
		json_object_update(run->definitions, other->definitions);
	}
	run->has_repeats = true;
	run->has_command |= other->has_command;
	run->is_whole &= other->is_whole;
	run->extra_seconds += other->extra_seconds;
	run->exit_status = run->exit_status ?: other->exit_status;
	for (size_t i = 0; i < other->notes.count; i++)
		if (!strings_contain(&run->notes, other->notes.items[i]))
			strings_add(&run->notes, other->notes.items[i]);
	for (size_t row = 0; other->has_repeats && row < other->n_rows; row++)
		add_repeat(run, other, row, row + 1, other->rows[row].seconds);
	if (!other->has_repeats)
		add_repeat(run, other, 0, other->n_rows, run_seconds(other));
}
