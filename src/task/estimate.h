/*
 * A program's counts, from groups that the kernel took through its counters in turns.
 *
 * What was counted throughout is exact. The rest is scaled up stretch by stretch, and only from stretches in
 * which every group had its share. A value that rests on too few turns, or on too little of the run, is
 * withheld: it would describe a moment of the program, such as its start, and not the whole.
 */
#pragma once

#include "plan/plan.h"

enum { ESTIMATE_FEWEST_TURNS = 10 };

struct group_counts {
	double running_ns;
	double counts[PLAN_MAX_GROUP_SIZE];
};

/* Totals since the events were opened, over all threads. */
struct task_counts {
	double time_ns; /* that the program has run on this kind of core */
	struct group_counts *groups;
};

/* How a metric's value moves from one stretch to the next. */
struct metric_spread {
	double value, weight;    /* of the latest stretch */
	double squares, weights; /* of the weighted steps; of all stretches */
	size_t n_steps;
};

struct estimate {
	const struct plan *plan;
	const struct selection *selection;
	struct metric_spread *spreads;
	double turn_ns;
	struct task_counts first, last;
	struct task_counts stretch;  /* the last fair one, scaled to its length */
	struct task_counts scaled;   /* of the fair stretches, each scaled to its length */
	struct task_counts from, to; /* the latest stretch, which stays open to take in the end of the run */
};

enum certainty {
	CERTAINTY_EXACT,
	CERTAINTY_ESTIMATED,
	CERTAINTY_TOO_SHORT,  /* the groups had too few turns */
	CERTAINTY_UNEVEN,     /* they lacked counters, or some had most of the turns */
	CERTAINTY_UNPLANNED,  /* an event is in no group */
	CERTAINTY_NO_DIVISOR, /* the formula divides by zero */
	CERTAINTY_UNPROVEN,   /* an event counted 0, and may never count */
};

struct estimated {
	enum certainty certainty;
	double value;    /* only if it is exact or estimated */
	double margin;   /* half of an estimated metric's 95% interval; 0 if the run is too short to tell */
	double coverage; /* the share of the time for which it was counted */
	double weight;   /* of a metric, in a mean over runs or cores; NAN for a rate */
	bool is_split;   /* its events were counted at different times */
};

void task_counts_init(struct task_counts *totals, const struct plan *plan);
void task_counts_release(struct task_counts *totals);

/* `plan` and `selection` are borrowed. `turn_ns` is the kernel's multiplexing interval. */
void estimate_init(struct estimate *estimate, const struct plan *plan, const struct selection *selection,
		   double turn_ns);
void estimate_release(struct estimate *estimate);

/* Leaves out all that was counted before. */
void estimate_start(struct estimate *estimate, const struct task_counts *now);
void estimate_update(struct estimate *estimate, const struct task_counts *now);

/* Ends the run at the last update. */
void estimate_finish(struct estimate *estimate);

static inline double estimate_time_ns(const struct estimate *estimate)
{
	return estimate->last.time_ns - estimate->first.time_ns;
}

static inline double estimate_rotation_ns(const struct estimate *estimate)
{
	return estimate->turn_ns * (double)estimate->plan->n_groups;
}

struct estimated estimate_event(const struct estimate *estimate, size_t event);

/* `seconds` is duration_time. */
struct estimated estimate_metric(const struct estimate *estimate, size_t metric, double seconds);
