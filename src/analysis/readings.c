#include "analysis/readings.h"

#include <math.h>
#include <strings.h>

const struct thresholds thresholds = {
#define LIMIT(metric, limit)
#define THRESHOLD(name, value) .name = (value),
#include "analysis/limits.def"
#undef THRESHOLD
#undef LIMIT
};

static const struct {
	const char *metric;
	double limit;
} rules_of_thumb[] = {
#define LIMIT(metric, limit) { #metric, limit },
#define THRESHOLD(name, value)
#include "analysis/limits.def"
#undef THRESHOLD
#undef LIMIT
};

const struct topdown_part topdown_parts[TOPDOWN_PARTS] = {
	{ "topdown_retiring_ratio", "Retiring", "useful work" },
	{ "topdown_bad_speculation_ratio", "Bad speculation", "work thrown away" },
	{ "topdown_frontend_bound_ratio", "Frontend bound", "waiting for instructions" },
	{ "topdown_backend_bound_ratio", "Backend bound", "waiting for data or a free unit" },
};

void readings_set(struct readings *readings, const char *metric, double value, double margin)
{
	int word = vocabulary_find(metric);

	if (word >= 0 && isfinite(value)) {
		readings->values[word] = value;
		readings->margins[word] = isfinite(margin) ? margin : 0;
		readings->known[word] = true;
	}
}

double readings_get(const struct readings *readings, const char *metric)
{
	int word = vocabulary_find(metric);

	return word >= 0 && readings->known[word] ? readings->values[word] : NAN;
}

double readings_margin(const struct readings *readings, const char *metric)
{
	int word = vocabulary_find(metric);

	return word >= 0 ? readings->margins[word] : 0;
}

bool readings_are_high(const struct readings *readings, const char *metric)
{
	return reading_is_high(metric, readings_get(readings, metric) - readings_margin(readings, metric));
}

bool readings_are_idle(const struct readings *readings)
{
	return readings->cpus &&
	       readings->cycles_per_second <
		       thresholds.idle_cycles_per_host + thresholds.idle_cycles_per_cpu * readings->cpus;
}

bool reading_is_high(const char *metric, double value)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules_of_thumb); i++)
		if (strcasecmp(rules_of_thumb[i].metric, metric) == 0)
			return value >= rules_of_thumb[i].limit;
	return false;
}

bool reading_is_share(const char *metric)
{
	int word = vocabulary_find(metric);

	return word >= 0 && strstr(vocabulary[word].name, "_ratio");
}

bool readings_topdown(const struct readings *readings, double shares[TOPDOWN_PARTS])
{
	for (size_t i = 0; i < TOPDOWN_PARTS; i++) {
		shares[i] = readings_get(readings, topdown_parts[i].metric);
		if (isnan(shares[i]))
			return false;
	}
	return true;
}
