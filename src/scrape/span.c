#include "scrape/span.h"

#include <math.h>

struct span span_between(const struct exposition *older, const struct exposition *newer)
{
	const char *start = "process_start_time_seconds", *clock = "pmu_exporter_read_time_seconds";
	struct span span = { .newer = newer };

	if (!islessgreater(exposition_single(older, start), exposition_single(newer, start)))
		span.older = older;
	span.hardware_seconds = span_growth(&span, &(struct series){ .name = clock, .events = "hardware" });
	span.software_seconds = span_growth(&span, &(struct series){ .name = clock, .events = "software" });
	return span;
}

double span_growth(const struct span *span, const struct series *key)
{
	double difference = exposition_value(span->newer, key) - exposition_value(span->older, key);

	return difference >= 0 ? difference : NAN;
}

bool span_is_too_soon(const struct exposition *older, const struct exposition *newer)
{
	struct span span = span_between(older, newer);

	return span.hardware_seconds == 0 || span.software_seconds == 0;
}
