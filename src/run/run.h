/*
 * A run: what was counted over a stretch of time, or in several repeats of one command. Every kind of input
 * becomes one, with a row for each interval or repeat.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/keymap.h"
#include "base/text.h"

enum { RUN_MOST_MEASURES = 16384, RUN_MOST_CELLS = 1 << 25, RUN_MOST_ROWS = 1 << 22 };

/* The denominator of an event or a rate is its row's seconds. */
enum measure_kind { MEASURE_RATIO, MEASURE_RATE, MEASURE_EVENT };

struct cell {
	double numerator, denominator;
	float variance; /* that multiplexing adds to the numerator */
	bool is_set;
};

/* A metric or an event, over all CPUs. */
struct measure {
	char *name;
	enum measure_kind kind;
	struct cell *cells; /* one for each row, as far as the last that is set */
	size_t n_cells;
	double stated_error; /* the standard error of a mean that is all that its file has; else 0 */
};

struct run_row {
	double end, seconds; /* `end` is from the start; `seconds` is NAN if it is not known */
};

enum { WORK_CYCLES, WORK_INSTRUCTIONS, WORK_STALLS, WORK_MISSES, N_WORK_EVENTS };

/* The totals of one CPU or cgroup. An event that was never counted is NAN. */
struct run_part {
	char *name;
	double counts[N_WORK_EVENTS];
};

struct run_parts {
	struct run_part *items;
	size_t count;
	struct keymap numbers;
};

/* What to take of a file. Zeroed, it is all. */
struct run_choice {
	double from, to;    /* seconds from the start */
	const char *cgroup; /* in place of the host */
};

struct run {
	char *name;
	struct run_choice choice;
	bool has_repeats; /* its rows are independent runs, and not intervals */
	bool has_command;
	bool is_whole;           /* of that command up to its end, so that its totals mean something */
	double extra_seconds;    /* that were recorded before its start or after its end */
	unsigned stated_repeats; /* behind the measures' stated errors */
	int exit_status;
	double started; /* Unix time, or 0 */

	json_t *host;        /* facts, such as core and kernel, each as text */
	json_t *metrics;     /* name -> {unit, help} */
	json_t *definitions; /* "events" and "metrics": name -> how its config defines it */
	struct strings notes;

	struct run_row *rows;
	size_t n_rows, n_cells;
	struct measure **measures;
	size_t n_measures;
	struct keymap numbers;
	struct run_parts cpus, cgroups;
	bool is_too_large; /* then some of it was left out */
};

struct run *run_new(const char *name, const struct run_choice *choice);
void run_free(struct run *run);
DEFINE_CLEANUP(struct run *, run_free)

/* Returns false for an interval outside the choice, which is then not added. */
bool run_add_row(struct run *run, double end, double seconds);

/* Finds or makes it. NULL past the limit. */
struct measure *run_measure(struct run *run, const char *name, enum measure_kind kind);
const struct measure *run_find(const struct run *run, const char *name, bool is_event);

/* Adds to the last row. `measure` may be NULL, and only a ratio needs a `denominator`. */
void run_add(struct run *run, struct measure *measure, double numerator, double denominator, double variance);

/* Gives 0 to the events and rates that have no value, in the rows that are true or else in all. */
void run_fill_with_zeros(struct run *run, const bool *rows);

/* The number of the CPU or cgroup of this name. */
size_t run_part_number(struct run_parts *parts, const char *name);
void run_part_add(struct run_part *part, int event, double count);

/* A copy, for the caller to free. Without `compare`, the busiest come first. */
struct run_part *run_parts_sorted(const struct run_parts *parts, int (*compare)(const void *, const void *));

/* NULL if it is not known. Setting ignores NULL and empty text. */
const char *run_fact(const struct run *run, const char *name);
void run_set_fact(struct run *run, const char *name, const char *text);

/* The sum of the cells of rows `first` to `end`. */
struct cell measure_sum(const struct measure *measure, size_t first, size_t end);
double run_seconds(const struct run *run);

/* Adds `other` as further repeats: one, if its rows are intervals. */
void run_add_repeats(struct run *run, const struct run *other);
