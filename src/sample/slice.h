/* A timer that ends slices, and how long they are. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SWITCH_TIMES_KEPT = 8 };

struct slice_timer {
	int64_t wanted_ns;
	int64_t mean_ns; /* the wanted length, unless switches are too slow for it */
	int64_t deadline_ns;
	uint64_t random;

	int64_t switch_ns[SWITCH_TIMES_KEPT];
	size_t n_switches;
	size_t step, n_steps; /* in slices, of a swing */
	double swing;         /* by what share this swing's slices differ from the mean */
};

/* Takes the time of one CPU's switch, and lengthens the slices so that switches take `cpu_budget` at most. */
void slice_note_switch(struct slice_timer *timer, int64_t switch_ns, double cpu_budget);
void slice_set_wanted(struct slice_timer *timer, int64_t wanted_ns, double cpu_budget);

/* `n_turns` is that of the longest rotation. */
int64_t slice_next_length_ns(struct slice_timer *timer, size_t n_turns);
