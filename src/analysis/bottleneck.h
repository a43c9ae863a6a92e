/*
 * Names what holds the CPUs back, in Arm's order of analysis: top-down, or else the stall ratios, say which
 * end of the pipeline loses most; caches, TLBs and branches then say why.
 */
#pragma once

#include "analysis/readings.h"

struct bottleneck {
	const char *kind;   /* for programs: "memory", "idle"... docs/reading-the-numbers.md lists them */
	const char *title;  /* "Memory-bound" */
	char evidence[128]; /* "62% of slots wait in the backend; 48% of cycles wait for memory" */
	const char *advice; /* a sentence */
	bool is_problem;    /* false for "none", "idle" and "unknown" */
};

struct bottleneck bottleneck_find(const struct readings *readings);

/* "Title: evidence. Advice", without a newline. */
void bottleneck_add_line(const struct bottleneck *bottleneck, struct buf *out);
