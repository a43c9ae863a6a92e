/* A metric's totals, which add up over any CPUs, hosts and time. */
#pragma once

#include <math.h>

#include "table/selection.h"

/* Start it zeroed. */
struct metric_total {
	double positive, negative; /* the numerator is their difference, and neither goes down */
	double denominator;
	double highest;         /* the numerator's greatest value so far */
	double falling_seconds; /* in which it has fallen since */
	double settled;         /* the numerator when that was last brought up to date */
	bool is_signed;         /* it has fallen for too long for `highest` to stand for it */
};

static inline double metric_total_numerator(const struct metric_total *total)
{
	return total->positive - total->negative;
}

/* Returns the amount that was added: for a metric of ours, one below 0 is noise, and adds nothing. */
static inline double metric_total_add(struct metric_total *total, const struct selected_metric *metric,
				      double amount, double weight)
{
	total->denominator += weight;
	if (amount >= 0)
		total->positive += amount;
	else if (metric->keeps_sign)
		total->negative -= amount;
	else
		return 0;
	return amount;
}

/* Call it after each slice. A short dip is made up for by later growth, so the numerator stays a counter. */
static inline void metric_total_settle(struct metric_total *total, double seconds)
{
	const double longest_dip_seconds = 2;
	double numerator = metric_total_numerator(total);

	if (numerator >= total->highest) {
		total->highest = numerator;
		total->falling_seconds = 0;
	} else if (numerator < total->settled) {
		total->falling_seconds += seconds;
		total->is_signed |= total->falling_seconds > longest_dip_seconds;
	}
	total->settled = numerator;
}

/* The weight of a stretch with these counts; 0 if it has none. */
static inline double metric_weight(const struct selected_metric *metric, const double *counts, double seconds)
{
	double weight = 0;

	if (metric->weight_event >= 0)
		return counts[metric->weight_event];
	formula_eval(metric->weight, counts, seconds, &weight);
	return weight > 0 ? weight : 0;
}

enum metric_part { PART_NUMERATOR, PART_DENOMINATOR, PART_POSITIVE, PART_NEGATIVE, N_METRIC_PARTS };

/*
 * The value of one of its counters; NaN for one that is not served. A rate has no denominator, since a sum of
 * those over hosts would turn their total into a mean.
 */
static inline double metric_total_part(const struct metric_total *total, const struct selected_metric *metric,
				       enum metric_part part)
{
	double value = metric->is_rate ? NAN : total->denominator;

	if (part == PART_NUMERATOR)
		value = total->is_signed || total->settled < 0 ? NAN : total->highest;
	else if (part != PART_DENOMINATOR)
		value = !total->is_signed ? NAN : part == PART_POSITIVE ? total->positive : total->negative;
	/* The fraction of a large count is noise that compresses badly. */
	return value >= 1e9 ? floor(value) : value;
}
