/* Intervals from few samples. */
#pragma once

/* How many standard errors a 95% interval reaches to each side, by Student's t. From 1 degree of freedom on.
 */
double student_t_95(double degrees_of_freedom);
