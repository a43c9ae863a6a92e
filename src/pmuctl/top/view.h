/* A summary, drawn for a person or written for a program. */
#pragma once

#include <jansson.h>

#include "pmuctl/top/screen.h"
#include "pmuctl/top/summary.h"

struct view {
	const char *address;
	const char *fault; /* why the summary is old, or NULL */
	bool compact_cpus; /* one column for each CPU, in place of its figures */
};

/* Returns how many of the lines matter most: all but the long end of the list of cgroups. */
size_t view_draw(struct screen *screen, const struct summary *summary, const struct view *view);

json_t *view_json(const struct summary *summary, const char *address);
