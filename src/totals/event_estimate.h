/*
 * An event between its turns, on one CPU or in one cgroup. It grows in proportion to the work that is done
 * meanwhile, at the ratio of its recent turns. Work is cycles; on a PMU without them, nanoseconds.
 * Instructions would not do: a turn with many misses retires few, and its ratio would be applied to slices
 * that retire more.
 */
#pragma once

#include "base/parse.h"

/* Start it zeroed. */
struct event_estimate {
	double total;
	double ratio;                 /* of the two sums */
	double count_sum, work_sum;   /* over its turns, in which the older weigh less */
	double turn_count, turn_work; /* the part of those that the newest turn has added so far */
	double owed_work;             /* work that was done before it had a ratio */
	int64_t learned_ns;
};

/*
 * How much of the past a turn with this much work replaces, as an exponent. A third of a busy slice counts 1,
 * so a nearly idle turn changes nearly nothing. Age counts too, so that an idle CPU gets ratios of its own.
 */
static inline double turn_weight(double work, bool is_cycles, int64_t slice_ns, int64_t age_ns)
{
	const double usual_cycles_per_ns = 2, memory_seconds = 10;

	return 3 * work / ((is_cycles ? usual_cycles_per_ns : 1) * (double)slice_ns) +
	       ns_to_seconds(age_ns) / memory_seconds;
}

/* What is learned from now on is of another turn. Within a turn, the older readings weigh no less. */
static inline void event_estimate_begin_turn(struct event_estimate *event)
{
	event->turn_count = event->turn_work = 0;
}

/* Takes what a turn counted during this much work. Returns the growth of the total. */
static inline double event_estimate_learn(struct event_estimate *event, double count, double work,
					  double weight, int64_t now_ns)
{
	double growth = count;

	if (work > 0) {
		double kept =
			1 /
			(1 + weight * (1 + weight * (0.5 + weight / 6))); /* near enough to exp(-weight) */

		event->count_sum = (event->count_sum - event->turn_count) * kept + event->turn_count + count;
		event->work_sum = (event->work_sum - event->turn_work) * kept + event->turn_work + work;
		event->turn_count += count;
		event->turn_work += work;
		event->ratio = event->count_sum / event->work_sum;
		event->learned_ns = now_ns;
		growth += event->ratio * event->owed_work;
		event->owed_work = 0;
	}
	event->total += growth;
	return growth;
}

/* Returns its estimated count during this much work, by which the total has grown. */
static inline double event_estimate_guess(struct event_estimate *event, double work)
{
	if (event->work_sum == 0)
		event->owed_work += work;
	event->total += event->ratio * work;
	return event->ratio * work;
}
