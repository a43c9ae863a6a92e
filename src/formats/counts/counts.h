/* Saved counts: the output of `perf stat -x` or `perf stat -j`, or a JSON object of event -> count. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "formats/import/spelling.h"

enum { COUNTS_MAX_FILE_SIZE = 64 << 20 };

/* One event, summed over the intervals, CPUs and cgroups of its file. */
struct count {
	char *text; /* as the file spells it */
	double value;
	bool counted; /* false if perf only ever said <not counted> or <not supported> */

	struct spelling spelling; /* empty if `text` is not one of perf's forms */
	char *encoding;           /* its encoding_key(), or NULL if that is not known */
	size_t pmu;               /* its place in `pmus`, if its spelling names one */
};

struct counts {
	struct count *items;
	size_t n_items;
	struct constant *constants; /* from keys such as "#slots", without the '#' */
	size_t n_constants;
	struct strings pmus; /* those that the counts name */
	double seconds;      /* duration_time, or NaN */
	bool from_perf;
};

/* `text` is decoded. `path` starts each message. */
int counts_parse(const char *path, const struct buf *text, struct counts **counts, struct strings *warnings,
		 struct error *error);
void counts_free(struct counts *counts);
DEFINE_CLEANUP(struct counts *, counts_free)

/* Gives the names that `table` or the Arm architecture knows their encodings. Call it once, before the next.
 */
void counts_bind(struct counts *counts, const struct table *table);

/* Whether PMU number `pmu` of the counts is one that `event` is counted on. */
bool counts_pmu_serves(const struct counts *counts, size_t pmu, const struct event *event);

/*
 * What was counted of `event` in `mode`, which is as in struct spelling, found by name or else by encoding.
 * `values` gets a count for each of `pmus`, and then that of all the event's PMUs; NaN where there is none.
 */
void counts_by_pmu(const struct counts *counts, const struct event *event, int mode, double *values);

/* As above, summed over the PMUs that have it. */
bool counts_find(const struct counts *counts, const struct event *event, int mode, double *value);
