/* Numbers pairs of integers in the order in which they are first seen. Start it zeroed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct keymap {
	struct keymap_slot *slots;
	size_t capacity;
	uint32_t count;
};

/* Returns the pair's number. A new pair gets the `count` that the map had. */
uint32_t keymap_number(struct keymap *map, uint64_t first, uint64_t second);

/* The pair's number, or -1 if it has none. */
long keymap_find(const struct keymap *map, uint64_t first, uint64_t second);

void keymap_release(struct keymap *map);

/* Starts to fetch the memory that keymap_number() will read. */
void keymap_prefetch(const struct keymap *map, uint64_t first, uint64_t second);

/* Stands for a text in a key: 64 bits make a clash between two names of one recording too rare to matter. */
uint64_t keymap_hash(const char *text, size_t length);
