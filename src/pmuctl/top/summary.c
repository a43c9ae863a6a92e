#include "pmuctl/top/summary.h"

#include <math.h>

#include "base/cpulist.h"
#include "base/mem.h"
#include "base/parse.h"
#include "base/text.h"
#include "scrape/span.h"

enum { MAX_CORE_TYPES = 16 };

static double ratio(double numerator, double denominator)
{
	return denominator > 0 && isfinite(numerator / denominator) ? numerator / denominator : NAN;
}

/* A sum that stays NAN until something is added. */
static void add_to(double *sum, double value)
{
	if (!isnan(value))
		*sum = isnan(*sum) ? value : *sum + value;
}

static double rate(const struct span *span, const struct series *key)
{
	return ratio(span_growth(span, key),
		     text_equal(key->pmu, "software") ? span->software_seconds : span->hardware_seconds);
}

/* The rate of the series that differs from `like` only in its event. */
static double event_rate(const struct span *span, struct series like, const char *event)
{
	like.event = event;
	return rate(span, &like);
}

static struct activity_rates activity(const struct span *span, struct series like)
{
	return (struct activity_rates){ event_rate(span, like, "cpu_cycles"),
					event_rate(span, like, "inst_retired") };
}

double activity_ipc(const struct activity_rates *rates)
{
	return ratio(rates->instructions, rates->cycles);
}

static void add_value(struct named_values *values, const char *name, double value)
{
	if (!isnan(value))
		*ARRAY_APPEND(values->items, values->count) = (struct named_value){ name, value };
}

static bool is_of_core(const struct series *series, const struct core_summary *core)
{
	return text_equal(series->pmu, core->pmu) && text_equal(series->core, core->core);
}

static int compare_cpus(const void *a, const void *b)
{
	return (int)((const struct cpu_summary *)a)->number - (int)((const struct cpu_summary *)b)->number;
}

static void read_cpus(const struct span *span, struct core_summary *core)
{
	uint64_t number;

	exposition_foreach(series, span->newer, "pmu_cpu_events_total")
		if (is_of_core(series, core) && text_equal(series->event, "cpu_cycles") && series->cpu &&
		    parse_u64(series->cpu, &number) && number < CPULIST_MAX)
			*ARRAY_APPEND(core->cpus, core->n_cpus) =
				(struct cpu_summary){ (unsigned)number, activity(span, *series) };
	if (core->n_cpus)
		qsort(core->cpus, core->n_cpus, sizeof(*core->cpus), compare_cpus);
}

static void read_core(const struct span *span, struct core_summary *core)
{
	CLEANUP(buf_release) struct buf name = { 0 };
	struct series key = { .name = "pmu_cpus", .pmu = core->pmu, .core = core->core };
	struct series margin = { .name = "pmu_metric_margin", .pmu = core->pmu, .core = core->core };

	core->n_counted_cpus = (unsigned)fmin(fmax(exposition_value(span->newer, &key), 0), CPULIST_MAX);
	key.name = "pmu_events_total";
	core->rates = activity(span, key);
	if (!isnan(core->rates.cycles)) {
		core->readings.cpus = core->n_counted_cpus;
		core->readings.cycles_per_second = core->rates.cycles;
	}
	for (size_t word = 0; word < vocabulary_size; word++) {
		buf_clear(&name);
		buf_printf(&name, "pmu_%s", vocabulary[word].name);
		key.name = name.data;
		margin.metric = vocabulary[word].name;
		readings_set(&core->readings, vocabulary[word].name, exposition_value(span->newer, &key),
			     exposition_value(span->newer, &margin));
	}
	exposition_foreach(series, span->newer, "pmu_metric_value")
		if (is_of_core(series, core) && series->metric && vocabulary_find(series->metric) < 0)
			add_value(&core->own_metrics, series->metric, series->value);
	read_cpus(span, core);
}

static void read_cores(const struct span *span, struct summary *summary)
{
	exposition_foreach(info, span->newer, "pmu_info") {
		summary->platform = info->platform;
		if (!info->pmu || !info->core || summary->n_cores == MAX_CORE_TYPES)
			continue;

		struct core_summary *core = ARRAY_APPEND(summary->cores, summary->n_cores);

		core->pmu = info->pmu;
		core->core = info->core;
		read_core(span, core);
	}
}

/* A ratio over several core types, of those that count both of its events. */
struct fraction {
	double numerator, denominator;
};

static void add_fraction(struct fraction *sum, double numerator, double denominator)
{
	if (isnan(numerator) || isnan(denominator))
		return;
	sum->numerator += numerator;
	sum->denominator += denominator;
}

static double last_level_miss_rate(const struct span *span, const struct series *like)
{
	static const char *const events[] = { "ll_cache_miss_rd", "l3d_cache_refill", "l2d_cache_refill" };
	double misses = NAN;

	for (size_t i = 0; isnan(misses) && i < ARRAY_SIZE(events); i++)
		misses = event_rate(span, *like, events[i]);
	return misses;
}

/* Adds up one cgroup's core types, and returns the next cgroup's first series. */
static const struct series *read_cgroup(const struct span *span, const struct series *series,
					struct cgroup_summary *cgroup)
{
	struct fraction stalls = { 0 }, misses = { 0 };

	*cgroup = (struct cgroup_summary){ .path = series->cgroup,
					   .namespace = series->namespace,
					   .pod = series->pod,
					   .container = series->container,
					   .workload = series->workload,
					   .rates = { NAN, NAN },
					   .misses_per_second = NAN };
	for (; series && text_equal(series->cgroup, cgroup->path) &&
	       text_equal(series->namespace, cgroup->namespace);
	     series = exposition_next(span->newer, series)) {
		/* A new cgroup is served as 0 once, so its first growth is of more than this span. */
		if (!text_equal(series->event, "cpu_cycles") ||
		    (exposition_value(span->older, series) == 0 &&
		     exposition_value(span->newer, series) > 0 && !text_equal(series->cgroup, "ended")))
			continue;

		struct activity_rates rates = activity(span, *series);
		double miss_rate = last_level_miss_rate(span, series);

		add_to(&cgroup->misses_per_second, miss_rate);
		add_to(&cgroup->rates.cycles, rates.cycles);
		add_to(&cgroup->rates.instructions, rates.instructions);
		add_fraction(&stalls, event_rate(span, *series, "stall_backend"), rates.cycles);
		add_fraction(&misses, 1000 * miss_rate, rates.instructions);
	}
	cgroup->backend_stall_ratio = ratio(stalls.numerator, stalls.denominator);
	cgroup->mpki = ratio(misses.numerator, misses.denominator);
	return series;
}

static int compare_cgroups(const void *first, const void *second)
{
	const struct cgroup_summary *a = first, *b = second;
	double a_cycles = fmax(a->rates.cycles, -1), b_cycles = fmax(b->rates.cycles, -1);

	return a_cycles > b_cycles ? -1 : a_cycles < b_cycles ? 1 : strcmp(a->path, b->path);
}

static void read_cgroups(const struct span *span, struct summary *summary)
{
	for (const struct series *series = exposition_first(span->newer, "pmu_cgroup_events_total");
	     series;) {
		struct cgroup_summary cgroup;

		series = read_cgroup(span, series, &cgroup);
		if (cgroup.path && (cgroup.rates.cycles > 0 || !text_equal(cgroup.path, "ended")))
			*ARRAY_APPEND(summary->cgroups, summary->n_cgroups) = cgroup;
	}
	if (summary->n_cgroups)
		qsort(summary->cgroups, summary->n_cgroups, sizeof(*summary->cgroups), compare_cgroups);
}

/* NAN if any part is unknown. */
static double total_rate(const struct span *span, const char *name)
{
	double sum = exposition_first(span->newer, name) ? 0 : NAN;

	exposition_foreach(series, span->newer, name)
		sum += rate(span, series);
	return sum;
}

static void read_memory(const struct span *span, struct summary *summary)
{
	static const char *const hit_ratios[] = { "l3_hit_ratio", "system_cache_hit_ratio",
						  "smmu_tlb_hit_ratio" };

	summary->memory_read = total_rate(span, "pmu_memory_read_bytes_total");
	summary->memory_written = total_rate(span, "pmu_memory_written_bytes_total");
	summary->memory_total = summary->memory_read + summary->memory_written;
	if (isnan(summary->memory_total))
		summary->memory_total = total_rate(span, "pmu_memory_transferred_bytes_total");
	for (size_t i = 0; i < ARRAY_SIZE(hit_ratios); i++) {
		struct fraction hits = { 0 };

		exposition_foreach(series, span->newer, "pmu_metric_numerator_total") {
			struct series denominator = *series;

			denominator.name = "pmu_metric_denominator_total";
			if (text_equal(series->metric, hit_ratios[i]))
				add_fraction(&hits, span_growth(span, series),
					     span_growth(span, &denominator));
		}
		add_value(&summary->hit_ratios, hit_ratios[i], ratio(hits.numerator, hits.denominator));
	}
}

void summary_make(struct summary *summary, const struct exposition *older, const struct exposition *newer)
{
	struct span span = span_between(older, newer);

	summary_release(summary);
	summary->has_hardware = exposition_single(newer, "pmu_hardware_available") == 1;
	summary->is_paused = exposition_single(newer, "pmu_paused") == 1;
	summary->reload_failed = exposition_single(newer, "pmu_exporter_last_reload_successful") == 0;
	summary->seconds = isnan(span.hardware_seconds) ? span.software_seconds : span.hardware_seconds;
	read_cores(&span, summary);
	read_cgroups(&span, summary);
	read_memory(&span, summary);
	exposition_foreach(series, newer, "pmu_events_total")
		if (text_equal(series->pmu, "software") && series->event)
			add_value(&summary->software, series->event, rate(&span, series));
}

void summary_release(struct summary *summary)
{
	for (size_t i = 0; i < summary->n_cores; i++) {
		free(summary->cores[i].own_metrics.items);
		free(summary->cores[i].cpus);
	}
	free(summary->cores);
	free(summary->cgroups);
	free(summary->software.items);
	free(summary->hit_ratios.items);
	*summary = (struct summary){ 0 };
}

bool core_has_values(const struct core_summary *core)
{
	return memchr(core->readings.known, true, sizeof(core->readings.known)) || core->own_metrics.count ||
	       !isnan(core->rates.cycles);
}
