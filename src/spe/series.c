#include "spe/series.h"

const char *const spe_operation_names[SPE_OPERATIONS] = { "load", "store", "branch", "other" };
const char *const spe_latency_names[SPE_LATENCIES] = { "total", "issue", "translation" };

const struct spe_counted_bit spe_counted_bits[SPE_COUNTED_BITS] = {
	{ SPE_EVENT_L1D_REFILL, "l1d_refills", SERIES_SPE_L1D_REFILLS },
	{ SPE_EVENT_LLC_MISS, "llc_misses", SERIES_SPE_LLC_MISSES },
	{ SPE_EVENT_TLB_WALK, "tlb_walks", SERIES_SPE_TLB_WALKS },
	{ SPE_EVENT_MISPREDICT, "mispredicts", SERIES_SPE_MISPREDICTS },
	{ SPE_EVENT_REMOTE_ACCESS, "remote_accesses", SERIES_SPE_REMOTE_ACCESSES },
};

/* The last is below 4095, where some cores' counters stop. */
static const double bounds[SPE_BUCKETS - 1] = { 2,   4,   8,   16,  32,   64,   128,  192,
						256, 384, 512, 768, 1024, 1536, 2048, 3072 };

static const enum series_id latency_series[SPE_LATENCIES] = { SERIES_SPE_TOTAL_LATENCY,
							      SERIES_SPE_ISSUE_LATENCY,
							      SERIES_SPE_TRANSLATION_LATENCY };

static void observe(struct spe_histogram *histogram, uint32_t cycles, uint32_t weight)
{
	size_t bucket = 0;

	/* Powers of two up to 128, then half-way steps too. */
	if (cycles > 2) {
		size_t bits = 32 - (size_t)__builtin_clz(cycles - 1);

		bucket = bits <= 7 ? bits - 1 : 2 * bits - 9 + ((cycles - 1) >> (bits - 2) & 1);
	}
	histogram->counts[MIN(bucket, (size_t)SPE_BUCKETS - 1)] += weight;
	histogram->sum += (double)cycles * weight;
}

void spe_series_add(struct spe_series *series, const struct spe_record *record, enum spe_encoding encoding,
		    uint32_t period)
{
	struct spe_weighted *weighted = &series->weighted;
	enum spe_operation operation = spe_operation(record);
	uint64_t events = spe_events(record);

	/* A large host gets here within a year. Prometheus takes a restart from 0, but not a wrapped bucket.
	 */
	if (weighted->all > INT64_MAX)
		*weighted = (struct spe_weighted){ 0 };
	series->records++;
	weighted->all += period;
	weighted->operations[operation] += period;
	for (size_t i = 0; i < SPE_COUNTED_BITS; i++)
		weighted->bit_counts[i][operation] += (events >> spe_counted_bits[i].bit & 1) * period;
	for (unsigned i = 0; i < SPE_LATENCIES; i++)
		if (spe_has(record, SPE_TOTAL_LATENCY + i))
			observe(&weighted->latencies[i][operation],
				(uint32_t)record->values[SPE_TOTAL_LATENCY + i], period);
	if (operation != SPE_LOAD)
		return;

	size_t slot = spe_sources_slot(&series->sources, encoding, record);

	weighted->loads[slot] += period;
	if (spe_has(record, SPE_TOTAL_LATENCY))
		observe(&weighted->load_latencies[slot], (uint32_t)record->values[SPE_TOTAL_LATENCY], period);
}

static void expose_if_used(struct expose *expose, const struct labels *labels,
			   const struct spe_histogram *histogram)
{
	static const uint64_t none[SPE_BUCKETS];

	if (memcmp(histogram->counts, none, sizeof(none)) != 0)
		expose_histogram(expose, labels, bounds, histogram->counts, ARRAY_SIZE(bounds),
				 histogram->sum);
}

#define PMU_AND(one, name, value) LABEL(LABEL(NULL, "pmu", (one)->pmu), (name), (value))

static void expose_by_operation(const struct spe_series *one, const uint64_t *counts, struct expose *expose)
{
	for (size_t i = 0; i < SPE_OPERATIONS && !one->withheld; i++)
		expose_value(expose, PMU_AND(one, "operation", spe_operation_names[i]), (double)counts[i]);
}

static void expose_operations(const struct spe_series *first, const struct spe_series *end,
			      struct expose *expose)
{
	expose_family(expose, SERIES_SPE_OPERATIONS);
	for (const struct spe_series *one = first; one < end; one++)
		expose_by_operation(one, one->weighted.operations, expose);
	for (size_t i = 0; i < SPE_COUNTED_BITS; i++) {
		expose_family(expose, spe_counted_bits[i].series);
		for (const struct spe_series *one = first; one < end; one++)
			expose_by_operation(one, one->weighted.bit_counts[i], expose);
	}
	for (size_t i = 0; i < SPE_LATENCIES; i++) {
		expose_family(expose, latency_series[i]);
		for (const struct spe_series *one = first; one < end; one++)
			for (size_t j = 0; j < SPE_OPERATIONS && !one->withheld; j++)
				expose_if_used(expose, PMU_AND(one, "operation", spe_operation_names[j]),
					       &one->weighted.latencies[i][j]);
	}
}

static void expose_sources(const struct spe_series *first, const struct spe_series *end,
			   struct expose *expose)
{
	expose_family(expose, SERIES_SPE_LOADS);
	for (const struct spe_series *one = first; one < end; one++)
		for (size_t i = 0; i < one->sources.count && !one->withheld; i++)
			expose_value(expose, PMU_AND(one, "source", one->sources.names[i]),
				     (double)one->weighted.loads[i]);
	expose_family(expose, SERIES_SPE_LOAD_LATENCY);
	for (const struct spe_series *one = first; one < end; one++)
		for (size_t i = 0; i < one->sources.count && !one->withheld; i++)
			expose_if_used(expose, PMU_AND(one, "source", one->sources.names[i]),
				       &one->weighted.load_latencies[i]);
}

static void expose_health(const struct spe_series *first, const struct spe_series *end, struct expose *expose)
{
	static const struct {
		enum series_id series;
		size_t offset;
	} counters[] = {
		{ SERIES_SPE_RECORDS, offsetof(struct spe_series, records) },
		{ SERIES_SPE_SKIPPED_BYTES, offsetof(struct spe_series, skipped_bytes) },
		{ SERIES_SPE_SPANS, offsetof(struct spe_series, spans.all) },
		{ SERIES_SPE_TRUNCATED_SPANS, offsetof(struct spe_series, spans.truncated) },
		{ SERIES_SPE_COLLISION_SPANS, offsetof(struct spe_series, spans.collided) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		expose_family(expose, counters[i].series);
		for (const struct spe_series *one = first; one < end; one++)
			expose_value(expose, LABEL(NULL, "pmu", one->pmu),
				     (double)*(const uint64_t *)((const char *)one + counters[i].offset));
	}
	expose_family(expose, SERIES_SPE_PERIOD);
	for (const struct spe_series *one = first; one < end; one++)
		if (one->period && !one->withheld)
			expose_value(expose, LABEL(NULL, "pmu", one->pmu), one->period);
}

void spe_series_expose(const struct spe_series *series, size_t count, struct expose *expose)
{
	if (count == 0)
		return;
	expose_operations(series, series + count, expose);
	expose_sources(series, series + count, expose);
	expose_health(series, series + count, expose);
}
