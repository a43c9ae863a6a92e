/* A reading: what one group counted on one CPU since that CPU's previous reading. */
#pragma once

#include "perf/group.h"

struct reading {
	int cpu;
	size_t n_cpus; /* that count for the same domain now */
	const struct plan *plan;
	size_t group;
	int64_t end_ns;
	int64_t slice_ns; /* the mean length of a turn on a busy CPU */
	bool is_first;    /* since the group came on. It may stay on for several slices */
	bool ends_turn;

	bool is_measured; /* false if the group got no time, and then these mean nothing: */
	double seconds;   /* that the counts stand for */
	double cycles;
	double counted_seconds;             /* of those, the time in which the group ran */
	double counts[PLAN_MAX_GROUP_SIZE]; /* in the group's order, scaled up to `seconds` */

	const struct group_reading *raw;
	int64_t switched_turn_ns; /* at the end of a turn that began with a switch, its whole length; else 0
				   */
};

/* After so many turns without time a group is starved: its events are no longer estimated, and it is probed.
 */
enum { TURNS_TO_STARVE = 2 };
