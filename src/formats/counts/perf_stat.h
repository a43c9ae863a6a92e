/* One line of the output of `perf stat`: its text for people, or that of -x or -j. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stat_row {
	char *event;
	char *place; /* the CPU, core or thread, and the cgroup */
	double time; /* the end of its interval, or 0 */
	double value;
	double running; /* the percentage of the time in which it had a counter */
	bool counted;
	double spread; /* with -r, as a share */
};

enum stat_line {
	STAT_LINE_COUNT,
	STAT_LINE_NO_COUNT, /* one of perf's, such as a further metric of the line before */
	STAT_LINE_NEW_RUN,
	STAT_LINE_FOREIGN,
	STAT_LINE_DAMAGED, /* it has the shape of a count, whose value cannot be told */
};

/*
 * Fills `row`, whose strings the caller frees, only for STAT_LINE_COUNT. `is_text` starts false, and keeps
 * whether a heading of the text for people was seen.
 */
enum stat_line stat_line_parse(const char *line, bool *is_text, struct stat_row *row);

/* Whether an event's name is one of perf's spellings of duration_time. */
bool stat_event_is_duration(const char *event);
