#include "analysis/statistics.h"

#include <math.h>
#include <stddef.h>

#include "base/macros.h"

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

/* With t = sqrt(df) tan(angle) the density is a power of the cosine. Simpson's rule sums it, and Newton's
 * solves. */
double student_t_95_exactly(double degrees_of_freedom)
{
	enum { PANELS = 2048, STEPS = 3 };
	double df = MIN(degrees_of_freedom, 1e6), angle = atan(student_t_95(df) / sqrt(df));
	double wanted = 0.95 * sqrt(M_PI) / 2 * exp(lgamma(df / 2) - lgamma((df + 1) / 2));

	for (int step = 0; step < STEPS; step++) {
		double sum = 0;

		for (int i = 0; i <= PANELS; i++)
			sum += (i % PANELS == 0 ? 1 : 2 + 2 * (i % 2)) * pow(cos(angle * i / PANELS), df - 1);
		angle -= (sum * angle / PANELS / 3 - wanted) / pow(cos(angle), df - 1);
	}
	return sqrt(df) * tan(angle);
}

void spread_add(struct spread *spread, double value)
{
	double step = value - spread->mean;

	if (isnan(value))
		return;
	spread->mean += step / ++spread->n;
	spread->squares += step * (value - spread->mean);
}

double spread_error(const struct spread *spread)
{
	return spread->n > 1 ? sqrt(spread->squares / (spread->n - 1) / spread->n) : NAN;
}
