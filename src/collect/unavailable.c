#include "collect/unavailable.h"

#include "cgroup/series.h"
#include "sample/describe.h"

#define NO_PMU "no_pmu"
#define COUNTERS_TAKEN "counters_taken"
#define FEW_COUNTERS "few_counters"
#define NO_EVENT "no_event"
#define NOT_COUNTING "not_counting"
#define CONFIG "config"
#define UNSUPPORTED "unsupported"
#define OPEN_FAILED "open_failed"
#define PAUSED "paused"

static const char *why_pmu_is_unavailable(const struct rotation *rotation)
{
	if (rotation->domain->selection->n_events == 0 || rotation->budget.counts_nothing)
		return NO_PMU;
	if (rotation->is_planned && rotation->budget.runs == 0)
		return COUNTERS_TAKEN;
	if (!rotation->cpus || rotation->n_open == 0)
		return OPEN_FAILED;
	return rotation->cycle_check.has_failed ? NOT_COUNTING : NULL;
}

const char *why_metric_is_unavailable(const struct rotation *rotation, size_t metric)
{
	const struct selected_metric *selected = &rotation->domain->selection->metrics[metric];
	const struct totals *totals = rotation_totals(rotation);
	const char *reason = why_pmu_is_unavailable(rotation);

	if (reason || totals_count_metric(totals, metric))
		return reason;
	if (rotation->plan->grouping[metric] == PLAN_UNCOUNTED)
		return rotation->budget.runs < rotation->budget.opens ? COUNTERS_TAKEN : FEW_COUNTERS;
	if (rotation_is_new(rotation))
		return NULL;
	for (size_t i = 0; i < selected->n_events; i++)
		if (totals_why_withheld(totals, selected->events[i]))
			return totals->events[selected->events[i]].repeats_l2 ? NO_EVENT : NOT_COUNTING;
	return COUNTERS_TAKEN;
}

static const char *why_hardware_is_unavailable(const struct sampler *sampler)
{
	if (!sampler_why_no_hardware(sampler))
		return sampler->is_paused ? PAUSED : NULL;
	foreach_rotation(rotation, sampler)
		if (rotation->domain->kind == DOMAIN_CORE)
			return why_pmu_is_unavailable(rotation) ?: COUNTERS_TAKEN;
	return NO_PMU;
}

static void write_reason(struct expose *expose, const struct labels *pmu, const char *what,
			 const char *reason)
{
	if (reason)
		expose_value(expose, LABEL(LABEL(pmu, "what", what), "reason", reason), 1);
}

static void write_metrics(const struct rotation *rotation, struct expose *expose)
{
	static const char *const reasons[] = { [OMITTED_BY_HARDWARE] = NO_EVENT,
					       [OMITTED_BY_HYPERVISOR] = NOT_COUNTING,
					       [OMITTED_BY_CONFIG] = CONFIG };
	const struct domain *domain = rotation->domain;
	const struct selection *selection = domain->selection;
	const struct labels *pmu = LABEL(LABEL(NULL, "pmu", domain->pmu->name), "core", domain->core);

	for (size_t m = 0; m < selection->n_metrics; m++)
		write_reason(expose, pmu, selection->metrics[m].metric->name,
			     why_metric_is_unavailable(rotation, m));
	/* Without any event, the want of a PMU is the one reason. */
	for (size_t i = 0; i < selection->n_omissions && (selection->n_events || domain->kind != DOMAIN_CORE);
	     i++) {
		const struct omission *omission = &selection->omissions[i];

		/* Two series of one name would spoil the scrape. */
		if (omission->is_metric || !(table_find_metric(domain->table, omission->name) ||
					     selection_omits_metric(selection, omission->name)))
			write_reason(expose, pmu, omission->name, reasons[omission->cause]);
	}
}

static void write_features(const struct collector *collector, struct expose *expose)
{
	const struct sampler *sampler = collector->sampler;
	const char *no_hardware = why_hardware_is_unavailable(sampler);
	bool has_uncore = false;

	foreach_rotation(rotation, sampler)
		has_uncore |= rotation->domain->kind == DOMAIN_UNCORE;
	write_reason(expose, NULL, "hardware", no_hardware);
	if (collector->cgroups && !cgroup_monitor_counts(collector->cgroups))
		write_reason(expose, NULL, "cgroups",
			     no_hardware
				     ?: collector->cgroups->why_not || collector->cgroups->is_dormant
					? UNSUPPORTED
					: OPEN_FAILED);
	if (collector->cgroups && collector->cgroups->lacks_container_logs)
		write_reason(expose, NULL, "kubernetes", UNSUPPORTED);
	if (sampler->options.uncore && !has_uncore)
		write_reason(expose, NULL, "uncore", UNSUPPORTED);
	if (collector->spe && !spe_monitor_is_sampling(collector->spe))
		write_reason(expose, NULL, "spe",
			     !spe_monitor_has_devices(collector->spe) ? UNSUPPORTED
			     : sampler->is_paused                     ? PAUSED
								      : OPEN_FAILED);
}

void unavailable_expose(const struct collector *collector, struct expose *expose)
{
	if (!expose_family(expose, SERIES_UNAVAILABLE))
		return;
	write_features(collector, expose);
	foreach_rotation(rotation, collector->sampler)
		if (!collector->sampler->is_paused)
			write_metrics(rotation, expose);
}
