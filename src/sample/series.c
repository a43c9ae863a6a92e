/* The sampler's series. The help is short because every scrape carries it; docs/metrics.md says more. */
#include <math.h>
#include <stdio.h>

#include "sample/lane.h"
#include "sample/memory.h"
#include "sample/state.h"
#include "table/vocabulary.h"

#define DOMAIN_LABELS(domain) LABEL(LABEL(NULL, "pmu", (domain)->pmu->name), "core", (domain)->core)

typedef void domain_writer(struct expose *expose, const struct labels *labels, const struct domain *domain);

static void write_family(const struct sampler *sampler, struct expose *expose, const char *name,
			 enum expose_type type, const char *help, domain_writer *write)
{
	expose_family(expose, name, type, help);
	for (size_t i = 0; i < sampler->domains.count; i++)
		write(expose, DOMAIN_LABELS(sampler->domains.items[i]), sampler->domains.items[i]);
}

static const struct metric *metric_at(const struct domain *domain, size_t index)
{
	return domain->selection->metrics[index].metric;
}

/* No rule sums this gauge, so a metric keeps the name that its file gave it, unless another has that. */
static const char *gauge_name(const struct domain *domain, size_t index)
{
	const char *name = metric_at(domain, index)->name, *given = metric_given_name(name);
	const struct metric *other = given == name ? NULL : table_find_metric(domain->table, given);

	return other && other->from_config ? name : given;
}

static void write_events(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	labels = expose_share(expose, labels);
	for (size_t e = 0; e < domain->selection->n_events; e++)
		if (domain_counts_event(domain, e))
			expose_value(expose, LABEL(labels, "event", domain->selection->events[e]->name),
				     floor(domain->totals[e]));
}

/* Also while an event gets no time: that is what this series is there to show. */
static void write_counted_seconds(struct expose *expose, const struct labels *labels,
				  const struct domain *domain)
{
	labels = expose_share(expose, labels);
	for (size_t e = 0; domain->lanes && domain->warm && e < domain->selection->n_events; e++)
		expose_value(expose, LABEL(labels, "event", domain->selection->events[e]->name),
			     floor(domain->counted_seconds[e] * 1e6) / 1e6);
}

static void write_config_metrics(struct expose *expose, const struct labels *labels,
				 const struct domain *domain)
{
	double value;

	for (size_t m = 0; m < domain->selection->n_metrics; m++)
		if ((metric_at(domain, m)->from_config || vocabulary_find(metric_at(domain, m)->name) < 0) &&
		    !memory_serves_metric(domain, m) && domain_metric_value(domain, m, &value))
			expose_value(expose, LABEL(labels, "metric", gauge_name(domain, m)), value);
}

static void write_metric_totals(struct expose *expose, const struct labels *labels,
				const struct domain *domain, size_t (*channel)(const struct domain *, size_t))
{
	labels = expose_share(expose, labels);
	for (size_t m = 0; m < domain->selection->n_metrics; m++) {
		double total = domain->totals[channel(domain, m)];
		bool is_seconds = domain->selection->metrics[m].is_rate;

		/* The fraction of a large count is noise that compresses badly. */
		if (domain_counts_metric(domain, m) && !memory_serves_metric(domain, m))
			expose_value(expose, LABEL(labels, "metric", metric_at(domain, m)->name),
				     total >= 1e9 && !is_seconds ? floor(total) : total);
	}
}

static void write_numerators(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	write_metric_totals(expose, labels, domain, numerator_channel);
}

static void write_denominators(struct expose *expose, const struct labels *labels,
			       const struct domain *domain)
{
	write_metric_totals(expose, labels, domain, denominator_channel);
}

static void write_groupings(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	labels = expose_share(expose, labels);
	for (size_t m = 0; domain->plan && m < domain->selection->n_metrics; m++)
		if (domain->plan->grouping[m] != PLAN_UNCOUNTED && !memory_serves_metric(domain, m))
			expose_value(expose,
				     LABEL(LABEL(labels, "metric", metric_at(domain, m)->name), "grouping",
					   domain->plan->grouping[m] == PLAN_SPLIT ? "split" : "together"),
				     1);
}

static void write_clamps(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	for (size_t m = 0; domain->lanes && m < domain->selection->n_metrics; m++)
		if (domain->clamps[m])
			expose_value(expose, LABEL(labels, "metric", metric_at(domain, m)->name),
				     (double)domain->clamps[m]);
}

static void write_cpu_events(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	const struct selection *selection = domain->selection;
	bool all = domain->context->options->per_cpu == PER_CPU_ALL;

	labels = expose_share(expose, labels);
	for (size_t i = 0; domain->warm && domain->kind != DOMAIN_UNCORE && i < domain->n_lanes; i++) {
		const struct lane *lane = &domain->lanes[i];

		for (size_t e = 0; e < selection->n_events; e++)
			if ((all || (int)e == selection->cycles || (int)e == selection->instructions) &&
			    lane_counts(lane, e))
				expose_value(expose,
					     LABEL(LABEL(labels, "cpu", lane->label), "event",
						   selection->events[e]->name),
					     floor(lane->channels[e].total));
	}
}

static void write_lane_values(struct expose *expose, const struct labels *labels, const struct domain *domain,
			      size_t metric, const char *metric_label)
{
	double value;

	for (size_t i = 0; i < domain->n_lanes; i++)
		if (domain_lane_metric_value(domain, i, metric, &value))
			expose_value(
				expose,
				LABEL(LABEL(labels, "cpu", domain->lanes[i].label), "metric", metric_label),
				value);
}

static void write_cpu_config_metrics(struct expose *expose, const struct labels *labels,
				     const struct domain *domain)
{
	for (size_t m = 0; m < domain->selection->n_metrics; m++)
		if (metric_at(domain, m)->from_config)
			write_lane_values(expose, labels, domain, m, gauge_name(domain, m));
}

static void write_vocabulary(const struct sampler *sampler, struct expose *expose, bool per_cpu)
{
	CLEANUP(buf_release) struct buf name = { 0 };

	for (size_t word = 0; word < vocabulary_size; word++) {
		buf_clear(&name);
		for (size_t i = 0; i < sampler->domains.count; i++) {
			const struct domain *domain = sampler->domains.items[i];
			int metric = domain->metric_of_word[word];
			double value;

			if (metric < 0)
				continue;
			if (!name.length) {
				buf_add_text(&name, per_cpu ? "pmu_cpu_" : "pmu_");
				buf_add_text(&name, vocabulary[word].name);
				expose_family(expose, name.data, EXPOSE_GAUGE, vocabulary[word].help);
			}
			if (per_cpu)
				write_lane_values(expose, DOMAIN_LABELS(domain), domain, (size_t)metric,
						  NULL);
			else if (domain_metric_value(domain, (size_t)metric, &value))
				expose_value(expose, DOMAIN_LABELS(domain), value);
		}
	}
}

static void write_counts(const struct sampler *sampler, struct expose *expose)
{
	write_family(sampler, expose, "pmu_events_total", EXPOSE_COUNTER, "Events on all CPUs of the PMU.",
		     write_events);
	write_family(sampler, expose, "pmu_event_counted_seconds_total", EXPOSE_COUNTER,
		     "CPU-seconds in which the event was really counted.", write_counted_seconds);
	write_vocabulary(sampler, expose, false);
	write_family(sampler, expose, "pmu_metric_value", EXPOSE_GAUGE,
		     "A metric under its own name, over the window.", write_config_metrics);
	write_family(sampler, expose, "pmu_metric_numerator_total", EXPOSE_COUNTER,
		     "The metric times its weight.", write_numerators);
	write_family(sampler, expose, "pmu_metric_denominator_total", EXPOSE_COUNTER, "The metric's weight.",
		     write_denominators);
	write_family(sampler, expose, "pmu_metric_info", EXPOSE_INFO,
		     "Whether the metric's events share a group.", write_groupings);
	if (sampler->options.per_cpu != PER_CPU_NONE)
		write_family(sampler, expose, "pmu_cpu_events_total", EXPOSE_COUNTER, "Events on one CPU.",
			     write_cpu_events);
	if (sampler->options.per_cpu != PER_CPU_ALL)
		return;
	write_vocabulary(sampler, expose, true);
	write_family(sampler, expose, "pmu_cpu_metric_value", EXPOSE_GAUGE,
		     "A config's metric on one CPU, over the window.", write_cpu_config_metrics);
}

static void write_counters(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	if (domain->kind != DOMAIN_SOFTWARE && domain->is_planned)
		expose_value(expose, labels, domain->counts_nothing ? 0 : domain->counters);
}

static void write_groups(struct expose *expose, const struct labels *labels, const struct domain *domain)
{
	if (domain->kind != DOMAIN_SOFTWARE && domain->is_planned)
		expose_value(expose, labels, (double)domain_groups(domain));
}

/* The software PMU stands for the host only where there is no other. */
static bool describes_host(const struct sampler *sampler, size_t index)
{
	return index == 0 || sampler->domains.items[index]->kind != DOMAIN_SOFTWARE;
}

static void write_identity(const struct sampler *sampler, struct expose *expose)
{
	expose_family(expose, "pmu_info", EXPOSE_INFO, "What is counted, and with which table.");
	for (size_t i = 0; i < sampler->domains.count; i++) {
		const struct domain *domain = sampler->domains.items[i];
		char midr[16] = "";

		if (!describes_host(sampler, i) || domain->kind == DOMAIN_UNCORE)
			continue;
		if (domain->identity.midr)
			snprintf(midr, sizeof(midr), "0x%08x", domain->identity.midr);

		const struct labels *core =
			LABEL(LABEL(DOMAIN_LABELS(domain), "midr", midr), "table", domain->table->name);

		expose_value(expose,
			     LABEL(LABEL(core, "platform", sampler->topology->platform), "virtualized",
				   sampler->topology->virtualized ? "true" : "false"),
			     1);
	}
	expose_family(expose, "pmu_config_info", EXPOSE_INFO, "The SHA-256 of /config.");
	expose_value(expose, LABEL(NULL, "sha256", sampler->config_sha256), 1);
}

static void write_health(const struct sampler *sampler, struct expose *expose)
{
	expose_single(expose, "pmu_hardware_available", EXPOSE_GAUGE, "1 if hardware events can be counted.",
		      !sampler_why_no_hardware(sampler));
	expose_single(expose, "pmu_paused", EXPOSE_GAUGE, "1 while another program has the PMU.",
		      sampler->paused);
	write_family(sampler, expose, "pmu_counters", EXPOSE_GAUGE, "Counters that run, spare ones included.",
		     write_counters);
	write_family(sampler, expose, "pmu_groups", EXPOSE_GAUGE, "Groups that take turns.", write_groups);
	expose_family(expose, "pmu_cpus", EXPOSE_GAUGE, "CPUs that are counted.");
	for (size_t i = 0; i < sampler->domains.count; i++)
		if (describes_host(sampler, i))
			expose_value(expose, DOMAIN_LABELS(sampler->domains.items[i]),
				     (double)sampler->domains.items[i]->n_open_lanes);
}

/* A scrape may find totals that are a second old, so a rate over a few seconds needs their own time. */
static void write_read_time(const struct sampler *sampler, struct expose *expose, bool software)
{
	int64_t latest_ns = 0;

	for (size_t i = 0; i < sampler->domains.count; i++) {
		const struct domain *domain = sampler->domains.items[i];

		if (domain->lanes && (domain->kind == DOMAIN_SOFTWARE) == software)
			latest_ns = MAX(latest_ns, domain->accounted_ns);
	}
	if (latest_ns)
		expose_value(expose, LABEL(NULL, "events", software ? "software" : "hardware"),
			     ns_to_seconds(latest_ns));
}

static void write_own_work(const struct sampler *sampler, struct expose *expose)
{
	const struct domain_stats *stats = &sampler->context.stats;

	expose_family(expose, "pmu_exporter_errors_total", EXPOSE_COUNTER, "Kernel calls that failed.");
	expose_value(expose, LABEL(NULL, "call", "open"), (double)stats->open_errors);
	expose_value(expose, LABEL(NULL, "call", "read"), (double)stats->read_errors);
	expose_value(expose, LABEL(NULL, "call", "switch"), (double)stats->switch_errors);
	expose_single(expose, "pmu_exporter_replans_total", EXPOSE_COUNTER, "New plans for another budget.",
		      (double)stats->replans);
	expose_single(expose, "pmu_exporter_switches_total", EXPOSE_COUNTER, "Switches, over all CPUs.",
		      (double)stats->switches);
	expose_single(expose, "pmu_exporter_switch_seconds_total", EXPOSE_COUNTER, "Time spent in switches.",
		      ns_to_seconds(stats->switch_ns));
	expose_single(expose, "pmu_exporter_slice_seconds", EXPOSE_GAUGE, "The mean length of a slice.",
		      ns_to_seconds(sampler->context.slice_ns));
	expose_family(expose, "pmu_exporter_read_time_seconds", EXPOSE_GAUGE,
		      "The monotonic time that the totals reach.");
	write_read_time(sampler, expose, false);
	write_read_time(sampler, expose, true);
	write_family(sampler, expose, "pmu_exporter_clamped_values_total", EXPOSE_COUNTER,
		     "Turns in which the metric was below 0.", write_clamps);
}

void sampler_expose(struct sampler *sampler, int64_t now_ns, struct expose *expose)
{
	sampler_refresh(sampler, now_ns);
	write_counts(sampler, expose);
	memory_expose(&sampler->domains, expose);
	write_identity(sampler, expose);
	write_health(sampler, expose);
	write_own_work(sampler, expose);
}
