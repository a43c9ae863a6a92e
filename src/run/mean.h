/* A measure's value over a run, and how far it can be trusted. */
#pragma once

#include "run/run.h"

struct mean {
	double value; /* NAN if it was never counted */
	double error; /* its standard error; NAN with too few repeats or intervals */
	double degrees_of_freedom;
};

/* An event is a rate, unless `wants_total`: then it is the count of one whole run. */
struct mean measure_mean(const struct run *run, const struct measure *measure, bool wants_total);

/* Of the intervals `first` to `end`. */
struct mean intervals_mean(const struct run *run, const struct measure *measure, size_t first, size_t end);

/* Half of the 95% interval of b - a, by Welch's method. NAN if either has no error. */
double difference_margin(const struct mean *a, const struct mean *b);

/* The same for one mean. */
double mean_margin(const struct mean *mean);
