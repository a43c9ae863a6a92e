#include "base/keymap.h"

#include <string.h>

#include "base/mem.h"
#include "base/random.h"

struct keymap_slot {
	uint64_t first, second;
	uint32_t number_plus_one; /* 0 in a free slot */
};

static uint64_t mix(uint64_t value)
{
	return random_next(&value);
}

static size_t first_place(uint64_t first, uint64_t second)
{
	return (size_t)mix(first + second * UINT64_C(0x9e3779b97f4a7c15));
}

void keymap_prefetch(const struct keymap *map, uint64_t first, uint64_t second)
{
	if (!map->slots)
		return;

	size_t place = first_place(first, second);

	__builtin_prefetch(&map->slots[place & (map->capacity - 1)]);
	__builtin_prefetch(&map->slots[(place + 2) & (map->capacity - 1)]);
}

static struct keymap_slot *find_slot(const struct keymap *map, uint64_t first, uint64_t second)
{
	for (size_t i = first_place(first, second);; i++) {
		struct keymap_slot *slot = &map->slots[i & (map->capacity - 1)];

		if (!slot->number_plus_one || (slot->first == first && slot->second == second))
			return slot;
	}
}

static void grow(struct keymap *map)
{
	struct keymap old = *map;

	map->capacity = MAX(old.capacity * 2, 256);
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].number_plus_one)
			*find_slot(map, old.slots[i].first, old.slots[i].second) = old.slots[i];
	free(old.slots);
}

uint32_t keymap_number(struct keymap *map, uint64_t first, uint64_t second)
{
	if (map->count >= map->capacity / 2)
		grow(map);

	struct keymap_slot *slot = find_slot(map, first, second);

	if (!slot->number_plus_one)
		*slot = (struct keymap_slot){ first, second, ++map->count };
	return slot->number_plus_one - 1;
}

long keymap_find(const struct keymap *map, uint64_t first, uint64_t second)
{
	return map->slots ? (long)find_slot(map, first, second)->number_plus_one - 1 : -1;
}

void keymap_release(struct keymap *map)
{
	free(map->slots);
	*map = (struct keymap){ 0 };
}

uint64_t keymap_hash(const char *text, size_t length)
{
	uint64_t hash = mix(length), word;

	for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = mix(hash ^ word);
	}
	word = 0;
	memcpy(&word, text, length);
	return mix(hash ^ word);
}
