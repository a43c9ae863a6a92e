/* A scrape in the text format, read as Prometheus would. A line that is malformed or repeated fails the test.
 */
#pragma once

#include <stddef.h>

#include "base/macros.h"

struct scraped_series {
	char *name; /* with its labels, as written */
	double value;
};

/* Start it zeroed. */
struct scrape {
	struct scraped_series *series; /* sorted */
	size_t count;
};

void scrape_parse(struct scrape *scrape, const char *text);
void scrape_release(struct scrape *scrape);

/*
 * A selector is a family and the labels to match, between spaces: "pmu_events_total event=cpu_cycles". A
 * family that ends in * is a prefix. The sum of no series is NaN.
 */
double scrape_sum(const struct scrape *scrape, const char *selector, ...) PRINTF(2, 3);
size_t scrape_count(const struct scrape *scrape, const char *selector, ...) PRINTF(2, 3);

/* What the series of `now` have grown by. One that is new started from 0. */
double scrape_growth(const struct scrape *now, const struct scrape *before, const char *selector, ...)
	PRINTF(3, 4);

/* Drops the series of cgroups that `now` does not list: one that comes back starts from 0. */
void scrape_forget_gone_cgroups(struct scrape *scrape, const struct scrape *now);

/* Fails if a counter is below its value in `highest`, which then takes in the scrape's counters. */
void scrape_check_counters(const struct scrape *scrape, struct scrape *highest);
