/* Intervals from few samples. */
#pragma once

/* The mean of independent values, by Welford's method. Start it zeroed. */
struct spread {
	double n, mean, squares;
};

/* Ignores NAN. */
void spread_add(struct spread *spread, double value);

/* The mean's standard error; NAN below two values. */
double spread_error(const struct spread *spread);

/* How many standard errors a 95% interval reaches to each side, by Student's t. From 1 degree of freedom on.
 */
double student_t_95(double degrees_of_freedom);

/* The same to nine digits, and a thousand times slower. */
double student_t_95_exactly(double degrees_of_freedom);
