/* Finds an entry of an array by its name, in any letter case. Each entry starts with a pointer to its name.
 */
#pragma once

#include "base/keymap.h"

/* Start it zeroed. It takes in the entries that were added by itself; release it after any other change. */
struct name_index {
	struct keymap positions;
	size_t n_searches; /* since it was released */
};

void *name_index_find(struct name_index *index, void *entries, size_t count, size_t size, const char *name);
void name_index_release(struct name_index *index);
