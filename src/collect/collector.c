#include "collect/collector.h"

#include <gnutls/crypto.h>
#include <stdio.h>

#include "base/mem.h"
#include "pmu/probe.h"
#include "sample/describe.h"
#include "totals/multiplex.h"

enum { FEWEST_ROTATIONS_IN_WINDOW = 3 };

/* A rotation's consumer. */
struct pmu_totals {
	char *pmu, *core;
	struct totals host;
	struct cgroup_pmu *cgroups; /* or NULL */
};

const struct totals *rotation_totals(const struct rotation *rotation)
{
	return rotation->consumer ? &((const struct pmu_totals *)rotation->consumer)->host : NULL;
}

static struct pmu_totals *find_totals(struct collector *collector, const struct domain *domain)
{
	for (size_t i = 0; i < collector->n_pmus; i++)
		if (text_equal(collector->pmus[i]->pmu, domain->pmu->name) &&
		    text_equal(collector->pmus[i]->core, domain->core))
			return collector->pmus[i];

	struct pmu_totals *totals = xcalloc(1, sizeof(*totals));

	totals->pmu = xstrdup(domain->pmu->name);
	totals->core = xstrdup(domain->core);
	return *ARRAY_APPEND(collector->pmus, collector->n_pmus) = totals;
}

static void *started(void *context, const struct rotation *rotation)
{
	struct collector *collector = context;
	struct pmu_totals *totals = find_totals(collector, rotation->domain);

	totals_start(&totals->host, rotation->domain, rotation->read_ns);
	if (collector->cgroups && rotation->domain->kind == DOMAIN_CORE)
		totals->cgroups = cgroup_pmu_start(collector->cgroups, &totals->host,
						   probe_read_ns(rotation->domain, rotation->plan->counters));
	return totals;
}

static bool cpu_opened(const struct rotation *rotation, const struct cpu_counters *counters)
{
	struct pmu_totals *totals = rotation->consumer;

	multiplex_open_cpu(&totals->host, counters->cpu, counters->plan);
	if (!totals->cgroups || !totals->cgroups->monitor->root)
		return false;

	int r = cgroup_pmu_join(totals->cgroups, counters);

	rotation->context->stats.open_errors += r < 0;
	return r == 0;
}

static void take(const struct rotation *rotation, const struct reading *reading)
{
	struct pmu_totals *totals = rotation->consumer;

	multiplex_add(&totals->host, reading);
	if (totals->cgroups)
		cgroup_pmu_take(totals->cgroups, reading);
}

static void all_taken(const struct rotation *rotation)
{
	const struct rotation_context *context = rotation->context;
	struct pmu_totals *totals = rotation->consumer;
	int64_t rotation_ns = (int64_t)rotation->plan->n_turns * context->slice_ns;

	totals_advance(&totals->host, rotation->read_ns,
		       MAX(context->domains.options->window_ns, FEWEST_ROTATIONS_IN_WINDOW * rotation_ns),
		       !rotation_is_new(rotation));
	if (totals->cgroups)
		cgroup_pmu_advance(totals->cgroups);
}

static bool wants_reopening(const struct rotation *rotation, const struct cpu_counters *counters)
{
	const struct pmu_totals *totals = rotation->consumer;

	return totals->cgroups && !counters->has_switch_sampler &&
	       cgroup_monitor_can_count(totals->cgroups->monitor);
}

static void cpu_closes(const struct rotation *rotation, const struct cpu_counters *counters)
{
	struct pmu_totals *totals = rotation->consumer;

	totals_close_cpu(&totals->host, counters->cpu);
	if (totals->cgroups)
		cgroup_pmu_leave(totals->cgroups, counters->cpu);
}

static void stopped(const struct rotation *rotation)
{
	struct pmu_totals *totals = rotation->consumer;

	if (totals->cgroups)
		cgroup_pmu_stop(TAKE_PTR(totals->cgroups));
	totals_stop(&totals->host);
}

static void start_spe(struct collector *collector, const struct host *host,
		      const struct collector_options *options)
{
	struct cpulist cpus = collector->sampler->topology->present;

	cpulist_subtract(&cpus, &collector->sampler->topology->isolated);
	collector->spe = spe_monitor_new(host, options->counting.cpus ?: &cpus, &options->spe);
	spe_monitor_set_paused(collector->spe, collector->sampler->is_paused);
}

int collector_new(const struct host *host, const struct collector_options *options, struct config *config,
		  struct collector **out, struct error *error)
{
	CLEANUP(collector_freep) struct collector *collector = xcalloc(1, sizeof(*collector));

	if (cgroups_are_wanted(&options->cgroups))
		collector->cgroups = cgroup_monitor_new(host, &options->cgroups);

	const struct reading_sink sink = {
		.context = collector,
		.adds_switch_samplers = collector->cgroups != NULL,
		.descriptors_per_cpu = WITNESS_DESCRIPTORS,
		.started = started,
		.cpu_opened = cpu_opened,
		.take = take,
		.all_taken = all_taken,
		.wants_reopening = wants_reopening,
		.cpu_closes = cpu_closes,
		.stopped = stopped,
	};
	int r = sampler_new(host, &options->counting, &sink, config, &collector->sampler, error);

	if (r < 0)
		return r;
	if (options->has_spe)
		start_spe(collector, host, options);
	*out = TAKE_PTR(collector);
	return 0;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	sampler_free(collector->sampler);
	cgroup_monitor_free(collector->cgroups);
	spe_monitor_free(collector->spe);
	for (size_t i = 0; i < collector->n_pmus; i++) {
		totals_release(&collector->pmus[i]->host);
		free(collector->pmus[i]->pmu);
		free(collector->pmus[i]->core);
		free(collector->pmus[i]);
	}
	free(collector->pmus);
	free(collector);
}

static void hash_config(struct collector *collector)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	unsigned char digest[SHA256_SIZE];

	if (collector->hashed_generation == collector->sampler->generation)
		return;
	collector->hashed_generation = collector->sampler->generation;
	sampler_write_config(collector->sampler, &text);
	collector->config_sha256[0] = '\0';
	if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text.data, text.length, digest) < 0)
		return;
	for (size_t i = 0; i < sizeof(digest); i++)
		snprintf(collector->config_sha256 + 2 * i, 3, "%02x", digest[i]);
}

int64_t collector_tick(struct collector *collector, int64_t now_ns)
{
	int64_t slice_end_ns = sampler_tick(collector->sampler, now_ns);
	int64_t cgroups_ns = collector->cgroups ? cgroup_monitor_tick(collector->cgroups, now_ns) : INT64_MAX;
	int64_t spe_ns = collector->spe ? spe_monitor_tick(collector->spe, now_ns) : INT64_MAX;

	hash_config(collector);
	return MIN(slice_end_ns, MIN(cgroups_ns, spe_ns));
}

void collector_run_first_rotation(struct collector *collector)
{
	for (int64_t deadline_ns = 0, end_ns = perf_now_ns() + 2 * NS_PER_SECOND;
	     !sampler_is_ready(collector->sampler) && deadline_ns < end_ns;) {
		perf_poll(NULL, 0, deadline_ns);
		deadline_ns = collector_tick(collector, perf_now_ns());
	}
}

void collector_set_paused(struct collector *collector, bool paused)
{
	sampler_set_paused(collector->sampler, paused);
	if (collector->spe)
		spe_monitor_set_paused(collector->spe, paused);
}

void collector_refresh(struct collector *collector, int64_t now_ns)
{
	sampler_refresh(collector->sampler, now_ns);
	if (collector->cgroups)
		cgroup_monitor_refresh(collector->cgroups, now_ns);
	hash_config(collector);
}
