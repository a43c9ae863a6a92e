#include "sample/slice.h"

#include "base/macros.h"
#include "base/parse.h"
#include "base/random.h"

#define LONGEST_STRETCHED_SLICE_NS (60 * NS_PER_SECOND)

enum { SHORTEST_SWING = 30, SWING_ROTATIONS = 6, RAMP_SLICES = 3 };

void slice_set_wanted(struct slice_timer *timer, int64_t wanted_ns, double cpu_budget)
{
	/* Traps slow every switch; being preempted slows only some. So the quickest of the last few counts.
	 */
	int64_t quickest_ns = INT64_MAX;

	for (size_t i = 0; i < SWITCH_TIMES_KEPT; i++)
		quickest_ns = MIN(quickest_ns, timer->switch_ns[i]);
	timer->wanted_ns = wanted_ns;
	timer->mean_ns = MAX(wanted_ns, (int64_t)MIN((double)quickest_ns / cpu_budget,
						     (double)LONGEST_STRETCHED_SLICE_NS));
}

void slice_note_switch(struct slice_timer *timer, int64_t switch_ns, double cpu_budget)
{
	timer->switch_ns[timer->n_switches++ % SWITCH_TIMES_KEPT] = switch_ns;
	slice_set_wanted(timer, timer->wanted_ns, cpu_budget);
}

/*
 * Slices are up to 25% short for a while, and then as long, which moves the rotation right through any
 * periodic work. Lengths drawn one by one would cancel out, and leave it in step for minutes.
 */
static double next_deviation(struct slice_timer *timer, size_t n_turns)
{
	if (timer->step == timer->n_steps) {
		timer->swing =
			timer->swing < 0 ? -timer->swing : 0.06 * random_fraction(&timer->random) - 0.25;
		timer->n_steps = MAX(SWING_ROTATIONS * n_turns, SHORTEST_SWING);
		timer->step = 0;
	}

	double from_edge = (double)MIN(timer->step, timer->n_steps - 1 - timer->step) + 0.5;

	timer->step++;
	return timer->swing * MIN(from_edge / RAMP_SLICES, 1);
}

int64_t slice_next_length_ns(struct slice_timer *timer, size_t n_turns)
{
	return (int64_t)((double)timer->mean_ns * (1 + next_deviation(timer, n_turns)));
}
