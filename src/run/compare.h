/* What changed from run A to run B, and whether it is more than noise. docs/runs.md describes the JSON. */
#pragma once

#include "run/mean.h"

#define DEFAULT_MARGIN 0.01

/* A change whose whole interval is inside `margin` is "same". */
json_t *runs_compare(const struct run *a, const struct run *b, double margin);

/* One entry of "metrics" or "events". */
json_t *means_compare(const struct mean *a, const struct mean *b, double margin);

/* Adds "summary", "cycles" and "cause" to a comparison that has the rest. */
void comparison_explain(json_t *comparison);

/* Such as "+3.0%". */
struct percent {
	char text[32];
};

struct percent percent_of(double share);
