/*
 * The totals of one PMU and kind of core: readings go in; events, metrics and their errors come out. It calls
 * no kernel and reads no clock. It outlives the domains that feed it, so no total ever goes down.
 */
#pragma once

#include "sample/reading.h"
#include "totals/columns.h"
#include "totals/event_estimate.h"
#include "totals/metric_total.h"
#include "totals/variance.h"
#include "totals/window.h"

struct metric_sums {
	double numerator, denominator, variance;
};

struct host_event {
	double total, counted_seconds;
	bool is_ready;  /* every CPU has had a turn of it */
	bool is_proven; /* it is known to count */
	bool repeats_l2;
	double past[WINDOW_COPIES];
};

struct host_metric {
	struct metric_total total;
	double variance;
	uint64_t clamps; /* turns in which it was below 0 and added nothing */
	struct metric_sums past[WINDOW_COPIES];
};

struct cpu_event {
	struct event_estimate estimate;
	bool has_run;
	uint8_t missed_turns;
};

struct cpu_metric {
	double numerator, denominator; /* for each unit of work, from the events' ratios */
	bool is_known;
	struct metric_sums sums;
};

struct cpu_totals {
	char label[12]; /* its number */
	bool is_open;
	double work;
	struct cpu_event *events;
	struct cpu_metric *metrics;
	struct gap_errors *errors;                 /* for each event of each metric */
	struct metric_sums (*past)[WINDOW_COPIES]; /* for each metric; only with --per-cpu=all */
};

/* Start it zeroed. Its arrays are in the order of the domain's selection. */
struct totals {
	const struct domain *domain; /* NULL while none counts */
	struct columns event_columns, metric_columns;
	struct host_event *events;
	struct host_metric *metrics;
	struct cpu_totals *cpus; /* by number; one that never counted has no arrays */
	size_t n_cpus;
	struct window window;
	int64_t reached_ns;

	/* Private. */
	int last_level_misses, last_level_reads, l2_misses; /* events, or -1 */
	bool has_own_last_level;                            /* its misses have been unlike those of L2 */
	size_t *first_error;       /* for each metric, and one more: its place in a CPU's `errors` */
	double *counts, *smoothed; /* for each event, within one reading */
};

/* `since_ns` is where the domain's readings will begin. It must last until totals_stop(). */
void totals_start(struct totals *totals, const struct domain *domain, int64_t since_ns);
void totals_stop(struct totals *totals);
void totals_release(struct totals *totals);

struct cpu_totals *totals_open_cpu(struct totals *totals, int number);
void totals_close_cpu(struct totals *totals, int cpu);

/* Call it once all CPUs' readings up to `now_ns` are added. Gauges then cover `span_ns`. */
void totals_advance(struct totals *totals, int64_t now_ns, int64_t span_ns, bool has_rotated);

/* NULL, unless the event is counted and yet not served. */
const char *totals_why_withheld(const struct totals *totals, size_t event);

bool totals_cpu_counts_event(const struct totals *totals, const struct cpu_totals *cpu, size_t event);

/* Whether some CPU counts it. What is not counted is not served. */
bool totals_count_event(const struct totals *totals, size_t event);
bool totals_count_metric(const struct totals *totals, size_t metric);

double totals_window_seconds(const struct totals *totals);

/* These are over the window, and NaN where absent. */
double totals_event_rate(const struct totals *totals, size_t event);
double totals_metric_value(const struct totals *totals, size_t metric);
double totals_metric_margin(const struct totals *totals, size_t metric); /* half of its 95% interval */
double totals_cpu_metric_value(const struct totals *totals, const struct cpu_totals *cpu, size_t metric);
