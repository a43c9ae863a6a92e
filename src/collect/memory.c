#include "collect/memory.h"

#include <math.h>

/* The index of the metric that gives the domain's bytes of this kind, or -1. */
static int memory_metric(const struct domain *domain, enum memory_traffic traffic)
{
	const struct selection *selection = domain->selection;

	/* Only a rate's numerator is a number of bytes. */
	for (size_t m = 0; domain->kind == DOMAIN_UNCORE && m < selection->n_metrics; m++)
		if (selection->metrics[m].is_rate &&
		    memory_traffic_of(selection->metrics[m].metric) == (int)traffic)
			return (int)m;
	return -1;
}

bool memory_serves_metric(const struct domain *domain, size_t index)
{
	const struct metric *metric = domain->selection->metrics[index].metric;

	return domain->kind == DOMAIN_UNCORE && !metric->from_config && memory_traffic_of(metric) >= 0;
}

/* They see the same traffic as a mesh. This goes by what is selected, so that no series comes and goes. */
static bool has_controllers(const struct sampler *sampler)
{
	foreach_rotation(rotation, sampler)
		if (memory_metric(rotation->domain, MEMORY_READ) >= 0 &&
		    memory_metric(rotation->domain, MEMORY_WRITTEN) >= 0)
			return true;
	return false;
}

/* NaN if no PMU has it. */
static double gigabytes_per_second(const struct sampler *sampler, enum memory_traffic traffic)
{
	double sum = NAN;

	foreach_rotation(rotation, sampler) {
		int metric = memory_metric(rotation->domain, traffic);
		double value = metric >= 0 && rotation->cpus
				       ? totals_metric_value(rotation_totals(rotation), (size_t)metric)
				       : NAN;

		if (!isnan(value))
			sum = fmax(sum, 0) + value / 1e9;
	}
	return sum;
}

void memory_describe(const struct sampler *sampler, struct buf *out)
{
	double read = gigabytes_per_second(sampler, MEMORY_READ),
	       written = gigabytes_per_second(sampler, MEMORY_WRITTEN);
	double both = gigabytes_per_second(sampler, MEMORY_TRANSFERRED);

	if (!isnan(read + written))
		buf_printf(out, "%.2f GB/s read and %.2f GB/s written", read, written);
	else if (!has_controllers(sampler) && !isnan(both))
		buf_printf(out, "%.2f GB/s read and written", both);
}

static void write_family(const struct sampler *sampler, enum memory_traffic traffic, struct expose *expose,
			 enum series_id id)
{
	expose_family(expose, id);
	foreach_rotation(rotation, sampler) {
		const struct totals *totals = rotation_totals(rotation);
		int metric = memory_metric(rotation->domain, traffic);

		if (metric >= 0 && totals && totals_count_metric(totals, (size_t)metric))
			expose_value(expose, LABEL(NULL, "pmu", rotation->domain->pmu->name),
				     floor(totals->metrics[metric].total.highest));
	}
}

void memory_expose(const struct sampler *sampler, struct expose *expose)
{
	write_family(sampler, MEMORY_READ, expose, SERIES_MEMORY_READ);
	write_family(sampler, MEMORY_WRITTEN, expose, SERIES_MEMORY_WRITTEN);
	if (!has_controllers(sampler))
		write_family(sampler, MEMORY_TRANSFERRED, expose, SERIES_MEMORY_TRANSFERRED);
}
