/* One line of the output of `perf stat`, in any of its machine-readable shapes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stat_row {
	char *event;
	char *place; /* the interval, CPU, core or thread, and cgroup, joined: equal only for the same
			counting */
	double time; /* the end of its interval, or 0 */
	size_t run;  /* the caller's: which of a file's runs it is of */
	double value;
	bool counted;
	bool starved; /* not counted although it was enabled */
};

enum stat_line {
	STAT_LINE_COUNT,
	STAT_LINE_NO_COUNT, /* one of perf's, such as a further metric of the line before */
	STAT_LINE_FOREIGN,
	STAT_LINE_DAMAGED, /* it has the shape of a count, whose value cannot be told */
};

/* Fills `row`, whose strings the caller frees, only for STAT_LINE_COUNT. */
enum stat_line stat_line_parse(const char *line, struct stat_row *row);
