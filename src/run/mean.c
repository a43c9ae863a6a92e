#include "run/mean.h"

#include <math.h>

#include "analysis/statistics.h"

enum { MOST_BATCHES = 30, FEWEST_BATCHES = 4 };

static double repeat_value(const struct measure *measure, size_t row, bool wants_total)
{
	const struct cell *cell = &measure->cells[row];
	bool is_total = wants_total && measure->kind == MEASURE_EVENT;

	return !cell->is_set           ? NAN
	       : is_total              ? cell->numerator
	       : cell->denominator > 0 ? cell->numerator / cell->denominator
				       : NAN;
}

static struct mean repeats_mean(const struct run *run, const struct measure *measure, bool wants_total)
{
	struct spread spread = { 0 };

	for (size_t row = 0; row < measure->n_cells; row++)
		spread_add(&spread, repeat_value(measure, row, wants_total));
	if (spread.n == 1 && run->stated_repeats > 1)
		return (struct mean){ spread.mean,
				      measure->stated_error / (measure->kind == MEASURE_EVENT && !wants_total
								       ? run->rows[0].seconds
								       : 1),
				      run->stated_repeats - 1 };
	return (struct mean){ spread.n > 0 ? spread.mean : NAN, spread_error(&spread), spread.n - 1 };
}

/* Cuts the intervals that have a value into batches of about equal time, and returns how many there are. */
static size_t make_batches(const struct run *run, const struct measure *measure, size_t first, size_t end,
			   struct cell *batches)
{
	double seconds = 0, so_far = 0, last_place = -1;
	size_t count = 0;

	end = MIN(end, measure->n_cells);
	for (size_t row = first; row < end; row++)
		seconds += measure->cells[row].is_set ? run->rows[row].seconds : 0;
	for (size_t row = first; row < end; row++) {
		if (!measure->cells[row].is_set)
			continue;

		double place = floor(MOST_BATCHES * (so_far + run->rows[row].seconds / 2) / seconds);

		so_far += run->rows[row].seconds;
		count += count == 0 || (place > last_place && count < MOST_BATCHES);
		last_place = place;
		batches[count - 1].numerator += measure->cells[row].numerator;
		batches[count - 1].denominator += measure->cells[row].denominator;
	}
	return count;
}

/*
 * Neighbouring intervals are alike, so the error comes from batches of them. The part of their variance that
 * neighbouring batches share is drift, which does not average out.
 */
struct mean intervals_mean(const struct run *run, const struct measure *measure, size_t first, size_t end)
{
	struct cell batches[MOST_BATCHES] = { 0 }, sum = measure_sum(measure, first, end);
	double n = (double)make_batches(run, measure, first, end, batches);
	double ratio = sum.denominator > 0 ? sum.numerator / sum.denominator : NAN;
	double squares = 0, products = 0, last = 0;

	if (n < FEWEST_BATCHES || isnan(ratio))
		return (struct mean){ ratio, NAN, 0 };
	for (const struct cell *batch = batches; batch < batches + (size_t)n; batch++) {
		double residual = batch->numerator - ratio * batch->denominator;

		squares += residual * residual;
		products += residual * last;
		last = residual;
	}

	/* A short series understates its correlation by about (1 + 4 r) / n. */
	double found = squares > 0 ? products / squares : 0;
	double drift = fmin(fmax(found + (1 + 4 * found) / n, 0), 1);
	double variance = squares * n / (n - 1) * (1 - drift + n * drift);

	return (struct mean){ ratio, sqrt(fmax(variance, sum.variance)) / sum.denominator, n - 1 };
}

struct mean measure_mean(const struct run *run, const struct measure *measure, bool wants_total)
{
	struct mean mean = run->has_repeats ? repeats_mean(run, measure, wants_total)
					    : intervals_mean(run, measure, 0, run->n_rows);

	if (!wants_total || measure->kind != MEASURE_EVENT)
		return mean;

	double seconds = run_seconds(run), factor = run->has_repeats ? 1 : seconds;
	/* Beside the command, the host may have been idle or as busy as ever. */
	double extra = run->extra_seconds > 0 ? mean.value * run->extra_seconds / seconds / 2 : 0;

	return (struct mean){ mean.value * factor, hypot(mean.error, extra) * factor,
			      mean.degrees_of_freedom };
}

double difference_margin(const struct mean *a, const struct mean *b)
{
	double error = hypot(a->error, b->error);

	if (!(error > 0))
		return error;

	double of_a = pow(a->error / error, 2), of_b = pow(b->error / error, 2);

	return error * student_t_95_exactly(1 / (of_a * of_a / a->degrees_of_freedom +
						 of_b * of_b / b->degrees_of_freedom));
}

double mean_margin(const struct mean *mean)
{
	return difference_margin(mean, &(struct mean){ .degrees_of_freedom = 1 });
}
