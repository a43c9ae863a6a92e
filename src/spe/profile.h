/* What `pmuctl spe report` says about a recording. Counts are of records, not weighted by the period. */
#pragma once

#include "spe/hotspots.h"
#include "spe/series.h"

/* How often each latency was seen. They have 16 bits, so percentiles are exact. */
struct distribution {
	uint64_t *counts;
	uint16_t max;
};

enum { SPE_PERCENTILES = 4 };

extern const struct spe_percentile {
	const char *name;
	unsigned per_mille;
} spe_percentiles[SPE_PERCENTILES];

struct latency_summary {
	uint64_t count, sum;
	unsigned percentiles[SPE_PERCENTILES], max; /* nearest rank */
};

struct latency_summary distribution_summarize(const struct distribution *distribution);

/* Set hotspots.symbolizer, and zero the rest. */
struct spe_profile {
	struct spe_file_summary file;
	uint64_t operations[SPE_OPERATIONS], bit_counts[SPE_COUNTED_BITS], loads[SPE_MOST_SOURCES];
	struct distribution latencies[SPE_LATENCIES][SPE_OPERATIONS], load_latencies[SPE_MOST_SOURCES];
	struct spe_sources sources;
	struct hotspots hotspots;
};

void spe_profile_add(struct spe_profile *profile, const struct spe_sample *sample,
		     enum spe_encoding encoding);
void spe_profile_release(struct spe_profile *profile);

/* Fills `order` with the slots of the sources, the one with most loads first. */
void spe_profile_order_sources(const struct spe_profile *profile, size_t order[SPE_MOST_SOURCES]);
uint64_t spe_profile_latency_sum(const struct spe_profile *profile);

/* Both list the first `top` hotspots, which must be sorted. */
void spe_profile_write_text(const struct spe_profile *profile, size_t top, struct buf *out);
void spe_profile_write_json(const struct spe_profile *profile, size_t top, struct buf *out);

/* One line of JSON with every packet of the record. */
void spe_sample_write_json(const struct spe_sample *sample, struct location location, struct buf *out);
