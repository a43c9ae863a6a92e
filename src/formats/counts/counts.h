/* Saved counts: the output of `perf stat` or `pmuctl stat --json`, or a JSON object of event -> count. */
#pragma once

#include "base/lines.h"
#include "formats/import/spelling.h"

/* One event, summed over the intervals, CPUs and cgroups of its file. */
struct count {
	char *text; /* as the file spells it */
	double value;
	bool counted;    /* false if perf only ever said <not counted> or <not supported> */
	double coverage; /* the share of the recording's time in which it has rows */
	double spread;   /* of perf stat -r: the mean's standard error, as a share of it */

	struct spelling spelling; /* empty if `text` is not one of perf's forms */
	char *encoding;           /* its encoding_key(), or NULL if that is not known */
	size_t pmu;               /* its place in `pmus`, if its spelling names one */
};

/* The sum of the intervals, runs and CPUs in which the same events were counted. Only such counts divide. */
struct count_set {
	struct count_set_member {
		size_t item;
		double value; /* NaN if it waited for a counter in vain */
	} * members;
	size_t n_members;
	double weight; /* its intervals' length, times their CPUs */
};

/* The running sums at the end of a run or an interval. In a long file, a part is several. */
struct count_part {
	double end; /* seconds */
	size_t n_intervals;
	double *sums;
	size_t n_sums;
};

struct counts {
	struct count *items;
	size_t n_items;
	struct count_set *sets;
	size_t n_sets;
	struct constant *constants; /* from keys such as "#slots", without the '#' */
	size_t n_constants;
	struct strings pmus; /* those that the counts name */
	double seconds;      /* duration_time, or NaN */
	char *cpu;           /* as for --cpu, if the file says */
	bool from_perf, has_intervals;
	unsigned repeats; /* of perf stat -r, or 0 */
	double seconds_spread;

	struct count_part *parts;
	size_t n_parts;
	unsigned part_doublings;
};

/* perf's output is read as a stream, so it may be of any size. */
int counts_read(struct lines *lines, struct counts **counts, struct strings *warnings, struct error *error);
void counts_free(struct counts *counts);
DEFINE_CLEANUP(struct counts *, counts_free)

/* For the readers, after each run or interval and at the end. */
void counts_end_part(struct counts *counts, double end, size_t n_intervals, bool is_last);

/* The counts of one part alone, which borrow the rest from the whole. */
struct counts counts_part(const struct counts *counts, size_t index);
void counts_part_release(struct counts *part);

/* Gives the names that `table` or the Arm architecture knows their encodings. Call it once, before the next.
 */
void counts_bind(struct counts *counts, const struct table *table);

/* Whether PMU number `pmu` of the counts is one that `event` is counted on. */
bool counts_pmu_serves(const struct counts *counts, size_t pmu, const struct event *event);

/*
 * What was counted of `event` in `mode`, which is as in struct spelling, found by name or else by encoding:
 * in `set`, or in the whole file if that is NULL. `values` gets a count for each of `pmus`, and then that of
 * all the event's PMUs; NaN where there is none.
 */
void counts_by_pmu(const struct counts *counts, const struct count_set *set, const struct event *event,
		   int mode, double *values);

/* As above, summed over the PMUs that have it. */
bool counts_find(const struct counts *counts, const struct event *event, int mode, double *value);

/* Whether the item is `event`, in any mode, counted or not. */
bool count_is_of(const struct count *count, const struct event *event);
