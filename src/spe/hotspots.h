/*
 * The instructions that wait longest, in bounded memory. When the table is full its lighter half goes, and
 * `uncertainty` grows by the most that one of them had.
 */
#pragma once

#include "spe/reader.h"

struct hotspot {
	const char *module, *symbol; /* the symbolizer's; either may be NULL */
	uint64_t offset;             /* in the symbol; without one, the address */
	uint64_t address;            /* in the first process that ran it */
	struct module *file;         /* that has the symbol, or NULL */
	uint64_t linked_address;
	uint64_t records, latency_sum;
	uint16_t latency_max;
	uint8_t operation;
};

/* Set `symbolizer`, and zero the rest. */
struct hotspots {
	struct symbolizer *symbolizer;
	struct hotspot *items;
	size_t count;
	uint64_t uncertainty; /* no instruction's sum is short by more than this */

	uint32_t *slots;
	struct hotspot_memo *memos;
};

void hotspots_add(struct hotspots *hotspots, const struct spe_sample *sample);

/* Puts the longest waits first. Nothing may be added afterwards. */
void hotspots_sort(struct hotspots *hotspots);

/* FILE:LINE, by DWARF, for the caller to free; or NULL. */
char *hotspot_source_line(const struct hotspot *spot);
void hotspots_release(struct hotspots *hotspots);
