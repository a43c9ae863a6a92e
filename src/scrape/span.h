/* The time between two scrapes of one exporter, by the daemon's own clocks. An unknown number is NAN. */
#pragma once

#include "scrape/exposition.h"

struct span {
	const struct exposition *older, *newer; /* `older` is NULL if the daemon has restarted since */
	double hardware_seconds, software_seconds;
};

/* `older` may be NULL. */
struct span span_between(const struct exposition *older, const struct exposition *newer);

double span_growth(const struct span *span, const struct series *key);

/* Whether the daemon has not read its counters since `older`: it does so at most once a second. */
bool span_is_too_soon(const struct exposition *older, const struct exposition *newer);
