/*
 * A cgroup's totals on one kind of core. Its counts from all CPUs are pooled: an event grows, over the
 * cgroup's cycles in which another group was on, at the ratio of those in which it was counted.
 */
#pragma once

#include "cgroup/meter.h"
#include "totals/columns.h"
#include "totals/event_estimate.h"
#include "totals/metric_total.h"

/* Which totals each cgroup has on one kind of core. Start it zeroed. */
struct cgroup_layout {
	struct columns event_columns, metric_columns;

	/* While a domain counts. */
	const struct domain *domain;
	size_t *events;  /* for each column, its event in the selection */
	size_t n_served; /* the first columns; only metrics need the others */
	int *columns;    /* for each event of the selection, or -1 */
	double *counts;  /* for each event of the selection, while a cgroup is settled */
};

struct cgroup_event {
	struct event_estimate estimate;
	double count, work; /* of its turns since the totals were settled */
	double scraped;     /* the total at the last scrape */
};

struct cgroup_metric {
	struct metric_total total;
	double scraped_positive, scraped_negative, scraped_denominator;
};

/* Start it zeroed. */
struct cgroup_totals {
	struct cgroup_event *events;
	struct cgroup_metric *metrics;
	double work; /* since they were settled */
};

/* Then fit the totals of every cgroup. */
void cgroup_layout_start(struct cgroup_layout *layout, const struct domain *domain, bool has_metrics);
void cgroup_layout_stop(struct cgroup_layout *layout);
void cgroup_layout_release(struct cgroup_layout *layout);

void cgroup_totals_fit(struct cgroup_totals *totals, const struct cgroup_layout *layout);

/* Leaves it zeroed. */
void cgroup_totals_release(struct cgroup_totals *totals);

void cgroup_totals_add(struct cgroup_totals *totals, const struct cgroup_layout *layout,
		       const struct count_delta *delta);

/* Brings into the totals what was added over the last `seconds`. */
void cgroup_totals_settle(struct cgroup_totals *totals, const struct cgroup_layout *layout, double seconds,
			  int64_t now_ns, int64_t slice_ns);

void cgroup_totals_mark_scraped(struct cgroup_totals *totals, const struct cgroup_layout *layout);

/* Adds what `other` has counted since its last scrape. */
void cgroup_totals_add_unscraped(struct cgroup_totals *totals, const struct cgroup_layout *layout,
				 const struct cgroup_totals *other);
