#include "totals/variance.h"

#include "base/macros.h"

/* 1/12 for a phase's place in its gap, and some more for the lag at the two ends of a range. */
#define PHASE_SHARE 0.125

/* With this, independent turns come out at their whole variance: (1 - 2 * PHASE_SHARE) / 1.22. */
#define REVERSAL_SHARE 0.62

/* A half, were the turns independent of the work. They are not: a turn lasts until it has seen some. */
#define UNEVEN_SHARE 0.75

enum { GAPS_IN_MEAN = 16 };

double gap_errors_close(struct gap_errors *errors, double work)
{
	double gap = MAX(work - errors->gap_start, 0), error = errors->step * gap;

	errors->usual_gap += (gap - errors->usual_gap) / (errors->usual_gap > 0 ? GAPS_IN_MEAN : 1);

	double uneven = errors->step * (gap - errors->usual_gap) * UNEVEN_SHARE;
	double reversal = MAX(-error * errors->last_error, 0);

	*errors =
		(struct gap_errors){ .gap_start = work, .last_error = error, .usual_gap = errors->usual_gap };
	return PHASE_SHARE * error * error + uneven * uneven + REVERSAL_SHARE * reversal;
}
