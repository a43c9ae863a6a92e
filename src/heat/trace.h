/* A heat trace: weighted samples in time, each in a block of addresses. docs/heat.md gives its text form. */
#pragma once

#include <stdio.h>

#include "base/keymap.h"
#include "base/lines.h"
#include "base/text.h"

/* Within these limits the page's numbers, which are doubles, hold a weight exactly, and no time overflows. */
#define HEAT_WEIGHT_LIMIT UINT64_C(1000000000000000)
#define HEAT_TIME_LIMIT_NS INT64_C(4000000000000000000)

#define HEAT_NO_MODULE (-1)
#define HEAT_UNKNOWN_NAME "[unknown]"

/* Addresses that no symbol covers are gathered into blocks of this size. */
#define HEAT_PAGE 4096

struct heat_block {
	uint64_t address, span;
	char *name; /* NULL for guest code */
	int module; /* index in `modules`; each module is an address space of its own */
};

struct heat_sample {
	int64_t time_ns; /* since t0 */
	uint64_t weight;
	uint32_t block;
} __attribute__((packed, aligned(4)));

struct heat_region {
	uint64_t base, n_entries;
};

/* Start it zeroed, under CLEANUP(heat_trace_release). It owns its texts. */
struct heat_trace {
	double t0_seconds;
	uint64_t mask, label_base;
	struct heat_region *regions;
	size_t n_regions;
	uint64_t n_read; /* samples, with those that fell in no block */
	uint64_t n_lost;
	uint64_t t0_unix_ms; /* 0 if it is not known */
	char *source;
	char *unit; /* what a weight counts, or NULL */

	struct strings modules;
	struct keymap module_numbers;
	struct heat_block *blocks;
	size_t n_blocks;
	struct heat_sample *samples;
	size_t n_samples, sample_capacity;
};

void heat_trace_release(struct heat_trace *trace);

/* `name` and `module` may be NULL. */
void heat_trace_add_block(struct heat_trace *trace, uint64_t address, uint64_t span, const char *name,
			  const char *module);

/* Returns a new sample for the caller to fill. */
struct heat_sample *heat_trace_add_sample(struct heat_trace *trace);

/* By time, block, then weight. Samples that are nearly in order take linear time. */
void heat_trace_sort(struct heat_trace *trace);

/* These need at least one sample, and all in order. */
int64_t heat_trace_span_ns(const struct heat_trace *trace);
void heat_trace_write(const struct heat_trace *trace, FILE *stream);

/* Gives a sorted trace with at least one sample. After a failure the trace can only be released. */
int heat_trace_read(struct lines *lines, struct heat_trace *trace, struct error *error);
