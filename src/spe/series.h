/* The pmu_spe_* series of one SPE PMU. Records are weighted by their period, so counts are of operations. */
#pragma once

#include "expose/expose.h"
#include "spe/source.h"
#include "spe/spans.h"

enum { SPE_BUCKETS = 17, SPE_COUNTED_BITS = 5 };

extern const char *const spe_operation_names[SPE_OPERATIONS];
extern const char *const spe_latency_names[SPE_LATENCIES];

/* The event bits that are counted. */
extern const struct spe_counted_bit {
	enum spe_event bit;
	const char *name;
	enum series_id series;
} spe_counted_bits[SPE_COUNTED_BITS];

struct spe_histogram {
	uint64_t counts[SPE_BUCKETS];
	double sum;
};

struct spe_weighted {
	uint64_t all, operations[SPE_OPERATIONS], bit_counts[SPE_COUNTED_BITS][SPE_OPERATIONS],
		loads[SPE_MOST_SOURCES];
	struct spe_histogram latencies[SPE_LATENCIES][SPE_OPERATIONS], load_latencies[SPE_MOST_SOURCES];
};

/* Start it zeroed. Its owner fills in the first members. */
struct spe_series {
	const char *pmu;
	bool withheld; /* nothing is sampled, or the period is not known, so totals would be wrong */
	uint32_t period;
	uint64_t skipped_bytes;
	struct spe_spans spans;

	uint64_t records;
	struct spe_sources sources;
	struct spe_weighted weighted;
};

void spe_series_add(struct spe_series *series, const struct spe_record *record, enum spe_encoding encoding,
		    uint32_t period);

void spe_series_expose(const struct spe_series *series, size_t count, struct expose *expose);
