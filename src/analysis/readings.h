/* The values of the vocabulary's metrics for one core type, cgroup or command, and how people read them. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "table/vocabulary.h"

/* A margin is half of a 95% interval. */
#define DEVIATIONS_IN_MARGIN 1.96

/* Start it zeroed. */
struct readings {
	double values[VOCABULARY_MAX];
	double margins[VOCABULARY_MAX]; /* from multiplexing; 0 for an exact value */
	bool known[VOCABULARY_MAX];

	/* The load, which tells an idle host from a busy one. Leave `cpus` 0 where that has no meaning. */
	unsigned cpus;
	double cycles_per_second; /* of all the CPUs together */
};

/* A metric outside the vocabulary, or a value that is not finite, is ignored. */
void readings_set(struct readings *readings, const char *metric, double value, double margin);

/* NAN where it is absent. */
double readings_get(const struct readings *readings, const char *metric);
double readings_margin(const struct readings *readings, const char *metric);

/* Whether all of its interval is at or past its rule of thumb. */
bool readings_are_high(const struct readings *readings, const char *metric);

/* Whether the CPUs run so little that their metrics describe only the system's housekeeping. */
bool readings_are_idle(const struct readings *readings);

/* Whether the value is at or past the metric's rule of thumb. False for a metric without one. */
bool reading_is_high(const char *metric, double value);

/* Whether the metric is a word of the vocabulary that runs from 0 to 1. */
bool reading_is_share(const char *metric);

/* The four shares of top-down's first level. */
struct topdown_part {
	const char *metric, *title, *meaning;
};

enum { TOPDOWN_PARTS = 4 };
extern const struct topdown_part topdown_parts[TOPDOWN_PARTS];

/* False unless all four are known. */
bool readings_topdown(const struct readings *readings, double shares[TOPDOWN_PARTS]);

struct thresholds {
#define LIMIT(metric, limit)
#define THRESHOLD(name, value) double name;
#include "analysis/limits.def"
#undef THRESHOLD
#undef LIMIT
};

extern const struct thresholds thresholds;
