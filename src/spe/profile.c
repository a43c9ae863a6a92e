#include "spe/profile.h"

#include "base/mem.h"

const struct spe_percentile spe_percentiles[SPE_PERCENTILES] = {
	{ "p50", 500 },
	{ "p90", 900 },
	{ "p99", 990 },
	{ "p999", 999 },
};

static inline void observe(struct distribution *distribution, uint64_t cycles)
{
	if (!distribution->counts)
		distribution->counts = xcalloc(UINT16_MAX + 1, sizeof(uint64_t));
	distribution->counts[cycles]++;
	distribution->max = MAX(distribution->max, (uint16_t)cycles);
}

struct latency_summary distribution_summarize(const struct distribution *distribution)
{
	struct latency_summary summary = { .max = distribution->max };
	uint64_t seen = 0;
	size_t next = 0;

	if (!distribution->counts)
		return summary;
	for (unsigned cycles = 0; cycles <= distribution->max; cycles++) {
		summary.count += distribution->counts[cycles];
		summary.sum += distribution->counts[cycles] * cycles;
	}
	for (unsigned cycles = 0; cycles <= distribution->max; cycles++) {
		seen += distribution->counts[cycles];
		while (next < SPE_PERCENTILES &&
		       seen * 1000 >= summary.count * spe_percentiles[next].per_mille)
			summary.percentiles[next++] = cycles;
	}
	return summary;
}

void spe_profile_add(struct spe_profile *profile, const struct spe_sample *sample, enum spe_encoding encoding)
{
	const struct spe_record *record = sample->record;
	enum spe_operation operation = spe_operation(record);
	uint64_t events = spe_events(record);

	profile->operations[operation]++;
	for (size_t i = 0; i < SPE_COUNTED_BITS; i++)
		profile->bit_counts[i] += events >> spe_counted_bits[i].bit & 1;
	for (unsigned i = 0; i < SPE_LATENCIES; i++)
		if (spe_has(record, SPE_TOTAL_LATENCY + i))
			observe(&profile->latencies[i][operation], record->values[SPE_TOTAL_LATENCY + i]);
	if (operation == SPE_LOAD) {
		size_t slot = spe_sources_slot(&profile->sources, encoding, record);

		profile->loads[slot]++;
		if (spe_has(record, SPE_TOTAL_LATENCY))
			observe(&profile->load_latencies[slot], record->values[SPE_TOTAL_LATENCY]);
	}
	hotspots_add(&profile->hotspots, sample);
}

void spe_profile_release(struct spe_profile *profile)
{
	for (size_t i = 0; i < SPE_LATENCIES; i++)
		for (size_t j = 0; j < SPE_OPERATIONS; j++)
			free(profile->latencies[i][j].counts);
	for (size_t i = 0; i < SPE_MOST_SOURCES; i++)
		free(profile->load_latencies[i].counts);
	hotspots_release(&profile->hotspots);
}

void spe_profile_order_sources(const struct spe_profile *profile, size_t order[SPE_MOST_SOURCES])
{
	for (size_t slot = 0; slot < profile->sources.count; slot++) {
		size_t place = slot;

		for (; place > 0 && profile->loads[order[place - 1]] < profile->loads[slot]; place--)
			order[place] = order[place - 1];
		order[place] = slot;
	}
}

uint64_t spe_profile_latency_sum(const struct spe_profile *profile)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < SPE_OPERATIONS; i++)
		sum += distribution_summarize(&profile->latencies[0][i]).sum;
	return sum;
}
