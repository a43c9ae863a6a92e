#include "collect/series.h"

#include <stdio.h>

#include "cgroup/series.h"
#include "collect/memory.h"
#include "collect/unavailable.h"
#include "sample/describe.h"
#include "table/vocabulary.h"

#define DOMAIN_LABELS(domain) LABEL(LABEL(NULL, "pmu", (domain)->pmu->name), "core", (domain)->core)

/* One domain's share of a family. */
struct scrape_part {
	struct expose *expose;
	const struct labels *labels;
	const struct rotation *rotation;
	const struct selection *selection;
	const struct totals *totals;
	int argument;
};

static bool is_wanted(const struct expose *expose, const struct domain *domain)
{
	unsigned shared = COLLECT_CORE | COLLECT_UNCORE;

	return expose->family &&
	       (expose->family->collectors != shared ||
		!(expose->excluded & (domain->kind == DOMAIN_UNCORE ? COLLECT_UNCORE : COLLECT_CORE)));
}

/* Calls `write` for each domain that counts, to add to the family that was started last. */
static void write_domains(const struct sampler *sampler, struct expose *expose,
			  void (*write)(const struct scrape_part *), int argument)
{
	foreach_rotation(rotation, sampler)
		if (rotation->cpus && is_wanted(expose, rotation->domain))
			write(&(struct scrape_part){
				expose, expose_share(expose, DOMAIN_LABELS(rotation->domain)), rotation,
				rotation->domain->selection, rotation_totals(rotation), argument });
}

static void write_family(const struct sampler *sampler, struct expose *expose, enum series_id id,
			 void (*write)(const struct scrape_part *), int argument)
{
	expose_family(expose, id);
	write_domains(sampler, expose, write, argument);
}

static const struct metric *metric_at(const struct scrape_part *part, size_t index)
{
	return part->selection->metrics[index].metric;
}

static void write_for_metric(const struct scrape_part *part, size_t metric, double value)
{
	if (!memory_serves_metric(part->rotation->domain, metric))
		expose_value(part->expose, LABEL(part->labels, "metric", metric_at(part, metric)->name),
			     value);
}

/* No rule sums this gauge, so a metric keeps the name that its file gave it, unless another has that. */
static const char *gauge_name(const struct scrape_part *part, size_t index)
{
	const char *name = metric_at(part, index)->name, *given = metric_given_name(name);
	const struct metric *other =
		given == name ? NULL : table_find_metric(part->rotation->domain->table, given);

	return other && other->from_config ? name : given;
}

/* A software event that a core's metric needs is served by the software PMU alone. */
static bool is_own_event(const struct scrape_part *part, size_t event)
{
	return part->rotation->domain->kind != DOMAIN_CORE ||
	       !event_is_software(part->selection->events[event]);
}

static void write_events(const struct scrape_part *part)
{
	for (size_t e = 0; e < part->selection->n_events; e++)
		if (totals_count_event(part->totals, e) && is_own_event(part, e))
			expose_value(part->expose,
				     LABEL(part->labels, "event", part->selection->events[e]->name),
				     floor(part->totals->events[e].total));
}

/* Also while an event gets no time: that is what this series is there to show. */
static void write_counted_seconds(const struct scrape_part *part)
{
	for (size_t e = 0; e < part->selection->n_events; e++)
		if (part->totals->events[e].is_ready && is_own_event(part, e))
			expose_value(part->expose,
				     LABEL(part->labels, "event", part->selection->events[e]->name),
				     floor(part->totals->events[e].counted_seconds * 1e6) / 1e6);
}

static void write_own_metrics(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++)
		if ((metric_at(part, m)->from_config || part->selection->metrics[m].word < 0) &&
		    !memory_serves_metric(part->rotation->domain, m))
			expose_value(part->expose, LABEL(part->labels, "metric", gauge_name(part, m)),
				     totals_metric_value(part->totals, m));
}

static void write_metric_part(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++) {
		double value =
			metric_total_part(&part->totals->metrics[m].total, &part->selection->metrics[m],
					  (enum metric_part)part->argument);

		if (!isnan(value) && totals_count_metric(part->totals, m))
			write_for_metric(part, m, value);
	}
}

/* More digits of an error would only be noise, which compresses badly. */
static double round_to_two_digits(double value)
{
	double scale = value > 0 ? pow(10, 1 - floor(log10(value))) : 1;

	return ceil(value * scale) / scale;
}

static void write_variances(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++)
		if (totals_count_metric(part->totals, m))
			write_for_metric(part, m, part->totals->metrics[m].variance);
}

static void write_margins(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++)
		if ((part->totals->metrics[m].variance > 0 ||
		     !plan_is_exact(part->rotation->plan, &part->selection->metrics[m])) &&
		    totals_count_metric(part->totals, m))
			write_for_metric(part, m, round_to_two_digits(totals_metric_margin(part->totals, m)));
}

static void write_metric_info(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++) {
		const struct selected_metric *metric = &part->selection->metrics[m];

		if (why_metric_is_unavailable(part->rotation, m) ||
		    memory_serves_metric(part->rotation->domain, m))
			continue;

		const struct labels *kind = LABEL(LABEL(part->labels, "metric", metric->metric->name), "kind",
						  metric->is_rate ? "rate" : "ratio");
		const struct labels *help = LABEL(LABEL(kind, "unit", selected_metric_unit(metric)), "help",
						  selected_metric_help(metric));

		expose_value(part->expose,
			     LABEL(help, "grouping",
				   part->rotation->plan->grouping[m] == PLAN_SPLIT ? "split" : "together"),
			     1);
	}
}

static void write_clamps(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++)
		if (part->totals->metrics[m].clamps)
			write_for_metric(part, m, (double)part->totals->metrics[m].clamps);
}

static void write_cpu_events(const struct scrape_part *part)
{
	const struct selection *selection = part->selection;
	const struct totals *totals = part->totals;

	for (size_t e = 0; part->rotation->domain->kind != DOMAIN_UNCORE && e < selection->n_events; e++) {
		if (part->argument != PER_CPU_ALL && (int)e != selection->cycles &&
		    (int)e != selection->instructions)
			continue;
		for (const struct cpu_totals *cpu = totals->cpus; cpu && cpu < totals->cpus + totals->n_cpus;
		     cpu++)
			if (totals_cpu_counts_event(totals, cpu, e) && is_own_event(part, e))
				expose_value(part->expose,
					     LABEL(LABEL(part->labels, "cpu", cpu->label), "event",
						   selection->events[e]->name),
					     floor(cpu->events[e].estimate.total));
	}
}

static void write_cpu_values(const struct scrape_part *part, size_t metric, const char *name)
{
	for (size_t i = 0; i < part->totals->n_cpus; i++)
		expose_value(part->expose,
			     LABEL(LABEL(part->labels, "cpu", part->totals->cpus[i].label), "metric", name),
			     totals_cpu_metric_value(part->totals, &part->totals->cpus[i], metric));
}

static void write_cpu_own_metrics(const struct scrape_part *part)
{
	for (size_t m = 0; m < part->selection->n_metrics; m++)
		if (metric_at(part, m)->from_config)
			write_cpu_values(part, m, gauge_name(part, m));
}

static void write_word(const struct scrape_part *part)
{
	int metric = part->selection->metric_of_word[part->argument];

	if (metric >= 0 && part->expose->family->collectors == COLLECT_CPU)
		write_cpu_values(part, (size_t)metric, NULL);
	else if (metric >= 0)
		expose_value(part->expose, part->labels, totals_metric_value(part->totals, (size_t)metric));
}

static void write_vocabulary(const struct sampler *sampler, struct expose *expose, const char *prefix,
			     unsigned collectors)
{
	for (size_t word = 0; word < vocabulary_size; word++) {
		bool is_used = false;
		char name[128];

		foreach_rotation(rotation, sampler)
			is_used |= rotation->domain->selection->metric_of_word[word] >= 0;
		if (!is_used)
			continue;

		const struct series_family family = { name, EXPOSE_GAUGE, collectors, vocabulary[word].help };

		stpcpy(stpcpy(name, prefix), vocabulary[word].name);
		expose_own_family(expose, &family);
		write_domains(sampler, expose, write_word, (int)word);
	}
}

static void write_counts(const struct sampler *sampler, struct expose *expose)
{
	static const enum series_id parts[N_METRIC_PARTS] = { SERIES_NUMERATOR, SERIES_DENOMINATOR,
							      SERIES_POSITIVE, SERIES_NEGATIVE };
	enum per_cpu per_cpu = sampler->options.per_cpu;

	write_family(sampler, expose, SERIES_EVENTS, write_events, 0);
	write_family(sampler, expose, SERIES_COUNTED_SECONDS, write_counted_seconds, 0);
	write_vocabulary(sampler, expose, "pmu_", COLLECT_CORE | COLLECT_UNCORE);
	write_family(sampler, expose, SERIES_METRIC_VALUE, write_own_metrics, 0);
	for (int part = 0; part < N_METRIC_PARTS; part++)
		write_family(sampler, expose, parts[part], write_metric_part, part);
	write_family(sampler, expose, SERIES_VARIANCE, write_variances, 0);
	write_family(sampler, expose, SERIES_MARGIN, write_margins, 0);
	write_family(sampler, expose, SERIES_METRIC_INFO, write_metric_info, 0);
	if (per_cpu != PER_CPU_NONE)
		write_family(sampler, expose, SERIES_CPU_EVENTS, write_cpu_events, (int)per_cpu);
	if (per_cpu != PER_CPU_ALL)
		return;
	write_vocabulary(sampler, expose, "pmu_cpu_", COLLECT_CPU);
	write_family(sampler, expose, SERIES_CPU_METRIC_VALUE, write_cpu_own_metrics, 0);
}

/* The software PMU stands for the host only where there is no other. */
static bool describes_host(const struct sampler *sampler, const struct rotation *rotation)
{
	return rotation == sampler->rotations.items[0] || rotation->domain->kind != DOMAIN_SOFTWARE;
}

static void write_identity(const struct sampler *sampler, struct expose *expose)
{
	expose_family(expose, SERIES_INFO);
	foreach_rotation(rotation, sampler) {
		const struct domain *domain = rotation->domain;
		char midr[16] = "";

		if (!describes_host(sampler, rotation) || domain->kind == DOMAIN_UNCORE)
			continue;
		if (domain->identity.midr)
			snprintf(midr, sizeof(midr), "0x%08x", domain->identity.midr);

		const struct labels *core =
			LABEL(LABEL(DOMAIN_LABELS(domain), "midr", midr), "table", domain->table->name);

		expose_value(expose,
			     LABEL(LABEL(LABEL(core, "platform", sampler->topology->platform), "model",
					 sampler->topology->cpu_model),
				   "virtualized", sampler->topology->virtualized ? "true" : "false"),
			     1);
	}

	char page_size[24];

	snprintf(page_size, sizeof(page_size), "%zu", perf_page_size());
	expose_family(expose, SERIES_KERNEL_INFO);
	expose_value(expose, LABEL(LABEL(NULL, "release", sampler->topology->kernel), "page_size", page_size),
		     1);
}

static double health_of(const struct rotation *rotation, enum series_id id)
{
	if (id == SERIES_CPUS)
		return (double)rotation->n_open;
	if (rotation->domain->kind == DOMAIN_SOFTWARE || !rotation->is_planned)
		return NAN;
	if (id == SERIES_COUNTERS)
		return rotation->budget.counts_nothing ? 0 : rotation->budget.runs;
	return rotation->plan ? (double)rotation->plan->n_groups : 0;
}

static void write_health(const struct sampler *sampler, struct expose *expose)
{
	static const enum series_id ids[] = { SERIES_COUNTERS, SERIES_GROUPS, SERIES_CPUS };

	expose_single(expose, SERIES_HARDWARE_AVAILABLE, !sampler_why_no_hardware(sampler));
	expose_single(expose, SERIES_PAUSED, sampler->is_paused);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		expose_family(expose, ids[i]);
		foreach_rotation(rotation, sampler)
			if (describes_host(sampler, rotation) && is_wanted(expose, rotation->domain))
				expose_value(expose, DOMAIN_LABELS(rotation->domain),
					     health_of(rotation, ids[i]));
	}
}

/* A scrape may find totals that are a second old, so a rate over a few seconds needs their own time. */
static void write_read_time(const struct sampler *sampler, struct expose *expose, bool software)
{
	int64_t latest_ns = 0;

	foreach_rotation(rotation, sampler)
		if (rotation->cpus && (rotation->domain->kind == DOMAIN_SOFTWARE) == software)
			latest_ns = MAX(latest_ns, rotation->read_ns);
	if (latest_ns)
		expose_value(expose, LABEL(NULL, "events", software ? "software" : "hardware"),
			     ns_to_seconds(latest_ns));
}

static void write_own_work(const struct sampler *sampler, struct expose *expose)
{
	const struct sampler_stats *stats = &sampler->context.stats;

	expose_family(expose, SERIES_ERRORS);
	expose_value(expose, LABEL(NULL, "call", "open"), (double)stats->open_errors);
	expose_value(expose, LABEL(NULL, "call", "read"), (double)stats->read_errors);
	expose_value(expose, LABEL(NULL, "call", "switch"), (double)stats->switch_errors);
	expose_single(expose, SERIES_PAUSES, (double)stats->pauses);
	expose_single(expose, SERIES_REPLANS, (double)stats->replans);
	expose_single(expose, SERIES_SWITCHES, (double)stats->switches);
	expose_single(expose, SERIES_SWITCH_SECONDS, ns_to_seconds(stats->switch_ns));
	expose_single(expose, SERIES_SLICE, ns_to_seconds(sampler->context.slice_ns));
	expose_family(expose, SERIES_READ_TIME);
	write_read_time(sampler, expose, false);
	write_read_time(sampler, expose, true);
	write_family(sampler, expose, SERIES_CLAMPS, write_clamps, 0);
}

void collector_expose(const struct collector *collector, struct expose *expose)
{
	write_counts(collector->sampler, expose);
	memory_expose(collector->sampler, expose);
	write_identity(collector->sampler, expose);
	write_health(collector->sampler, expose);
	unavailable_expose(collector, expose);
	write_own_work(collector->sampler, expose);
	expose_family(expose, SERIES_CONFIG_INFO);
	expose_value(expose, LABEL(NULL, "sha256", collector->config_sha256), 1);
	if (collector->cgroups)
		cgroup_monitor_expose(collector->cgroups, expose);
	if (collector->spe)
		spe_monitor_expose(collector->spe, expose);
}
