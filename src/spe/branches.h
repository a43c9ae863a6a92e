/* The branches of one program, counted in BOLT's pre-aggregated format. */
#pragma once

#include "base/keymap.h"
#include "spe/reader.h"

/* Set the first two, and zero the rest. */
struct spe_branches {
	struct symbolizer *symbolizer;
	const char *program; /* the name of its file, without the folder */

	struct keymap numbers;
	struct spe_branch *items;
	size_t count;
};

void spe_branches_add(struct spe_branches *branches, const struct spe_sample *sample);
void spe_branches_write(const struct spe_branches *branches, struct buf *out);
void spe_branches_release(struct spe_branches *branches);
