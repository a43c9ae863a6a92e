#include "analysis/statistics.h"

#include "base/macros.h"
#include <stddef.h>

/* The Cornish-Fisher expansion (Abramowitz and Stegun, 26.7.5), with a last term that fits it to 1 degree. */
double student_t_95(double degrees_of_freedom)
{
	static const double terms[] = {
		1.959964, 2.372272, 2.822499, 2.555850, 1.589534, 0.732800, 0.673285
	};
	double sum = 0;

	for (size_t i = ARRAY_SIZE(terms); i-- > 0;)
		sum = sum / degrees_of_freedom + terms[i];
	return sum;
}
