/*
 * The error that a metric's numerator takes on between the turns of one of its events, on one CPU.
 *
 * Through a gap the numerator grows at the value of the turn before. The step to the value of the turn after
 * shows how wrong that was, and two steps together show of what kind the change is:
 *
 * - A new phase began somewhere in the gap. The error is up to step x gap, but as the estimate lags behind
 * rises and falls alike, only the phase's place in the gap and the gap's length are left to chance.
 * - The turn was unlike its neighbours, and its error filled the whole gap. The next step then goes back.
 */
#pragma once

#include <stdbool.h>

/* Start it zeroed. Gaps are in units of work. */
struct gap_errors {
	double gap_start; /* the CPU's total work then, and what was counted since */
	double step;      /* of the numerator for each unit of work, since then */
	double learned;   /* the sum of turn_weight() since then */
	double last_error, usual_gap;
};

/* Ends the gap, and returns the variance that it adds. `work` is the CPU's total. */
double gap_errors_close(struct gap_errors *errors, double work);
