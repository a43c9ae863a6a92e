/*
 * The address axis, which the page and the picture share. Blocks lie in the order of their addresses, module
 * by module, with nothing between them. Blocks that overlap share a stretch of the axis, which is linear in
 * bytes.
 */
#pragma once

#include "heat/trace.h"

enum heat_rows {
	HEAT_ROWS_BY_HEAT, /* hot blocks are equally tall, and the others shrink with their weight */
	HEAT_ROWS_BY_SIZE,
	HEAT_ROWS_COUNT,
};

/* In the order of the flags' choices. */
enum heat_scale { HEAT_SCALE_LOG, HEAT_SCALE_LINEAR };

struct heat_style {
	enum heat_rows rows;
	enum heat_scale scale;
};

struct heat_band {
	const struct heat_block *block;
	double top[HEAT_ROWS_COUNT], bottom[HEAT_ROWS_COUNT]; /* the axis runs from 0 to 1 */
	double weight;
	uint64_t n_samples;
	int64_t first_ns, last_ns; /* from the trace's first sample */
	uint64_t module_address;   /* the lowest in its module */
	char *label;               /* short, and not that of another name; empty without a name */

	/* A function that was compiled twice has several bands. The heaviest comes first. */
	struct heat_band *first_copy, *next_copy;
	double function_weight; /* in the first */
};

struct heat_layout {
	const struct heat_trace *trace;
	struct heat_band *bands; /* of the blocks that have samples, from the top */
	size_t n_bands;
	uint32_t *band_of_block;
	const struct heat_band **ranking; /* the heaviest function first, and its copies after it */
	double weight;
};

/* `trace` is borrowed. */
void heat_layout_init(struct heat_layout *layout, const struct heat_trace *trace);
void heat_layout_release(struct heat_layout *layout);

/* A step of heat_layout_init(): sets the labels, and links the copies. */
void heat_layout_name_bands(struct heat_layout *layout);

/* The address as a listing of the program would give it. */
static inline uint64_t heat_shown_address(const struct heat_trace *trace, const struct heat_block *block)
{
	return block->address | trace->label_base;
}

/* From cold to hot, as 0xRRGGBB. */
#define HEAT_PALETTE_SIZE 8
extern const uint32_t heat_palette[HEAT_PALETTE_SIZE];
