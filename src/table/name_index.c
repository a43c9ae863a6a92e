#include "table/name_index.h"

#include <ctype.h>
#include <strings.h>

/* Below these, hashing every name costs more than it saves. */
enum { FEWEST_ENTRIES = 64, FEWEST_SEARCHES = 8 };

/* FNV-1a. */
static uint64_t hash_name(const char *name)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	while (*name)
		hash = (hash ^ (uint64_t)tolower((unsigned char)*name++)) * UINT64_C(0x100000001b3);
	return hash;
}

static const char *name_at(const void *entries, size_t size, size_t position)
{
	return *(const char *const *)((const char *)entries + position * size);
}

void *name_index_find(struct name_index *index, void *entries, size_t count, size_t size, const char *name)
{
	size_t position = 0;

	if (count >= FEWEST_ENTRIES && ++index->n_searches > FEWEST_SEARCHES) {
		struct keymap *positions = &index->positions;

		for (size_t next = positions->count; next < count && positions->count == next; next++)
			keymap_number(positions, hash_name(name_at(entries, size, next)), 0);

		long found = keymap_find(positions, hash_name(name), 0);

		/* Should two names have one hash, the entries from the second on are searched one by one. */
		position = found >= 0 ? (size_t)found : positions->count;
	}
	for (; position < count; position++)
		if (strcasecmp(name_at(entries, size, position), name) == 0)
			return (char *)entries + position * size;
	return NULL;
}

void name_index_release(struct name_index *index)
{
	keymap_release(&index->positions);
	index->n_searches = 0;
}
