#include "plan/accuracy.h"

#include <math.h>

/* Each switch interrupts its CPU twice. */
#define SHORTEST_AUTO_SLICE_NS (102 * NS_PER_MS)

/* Real programs are noisier than the bursty work that the error is fitted to. */
#define WANTED_ERROR 0.0096

/* On one CPU, for each second that an event waits for its next turn. */
#define ERROR_PER_SECOND 0.032

double accuracy_expected_error(const struct plan *plan, size_t n_cpus, int64_t slice_ns)
{
	double wait_seconds = plan->n_turns > 1 ? (double)(plan->n_turns - 1) * ns_to_seconds(slice_ns) : 0;

	return ERROR_PER_SECOND * wait_seconds / sqrt((double)n_cpus);
}

int64_t accuracy_auto_slice_ns(const struct plan *plan, size_t n_cpus)
{
	double error = accuracy_expected_error(plan, n_cpus, LONGEST_AUTO_SLICE_NS);

	if (error <= WANTED_ERROR)
		return LONGEST_AUTO_SLICE_NS;
	return MAX((int64_t)(LONGEST_AUTO_SLICE_NS * WANTED_ERROR / error), SHORTEST_AUTO_SLICE_NS);
}
