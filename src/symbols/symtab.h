/* Named ranges of addresses, which may overlap, and the search for the one that owns an address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, size;
	char *name;
	uint64_t rank; /* where symbols overlap, the highest owns the address */
};

/* A stretch of addresses that one symbol owns. */
struct symtab_range {
	uint64_t start, end;
	struct symbol *symbol;
};

/* Start it zeroed, add the symbols, then call symtab_index() before any search. */
struct symtab {
	struct symbol *symbols;
	size_t n_symbols;
	struct symtab_range *ranges; /* sorted and disjoint */
	size_t n_ranges;
};

void symtab_release(struct symtab *symtab);
void symtab_add(struct symtab *symtab, uint64_t start, uint64_t size, const char *name, uint64_t rank);

/* Sorts by start, then size, then name. */
void symtab_sort(struct symtab *symtab);

/* For sources without sizes: a symbol of size 0 runs to the next one, if that is within `limit` bytes. */
void symtab_fill_sizes(struct symtab *symtab, uint64_t limit);

void symtab_index(struct symtab *symtab);

/* Sorts, and indexes so that a symbol's addresses end where the next one starts, whatever the ranks. */
void symtab_index_by_start(struct symtab *symtab);

struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);

/*
 * Adds the lines "START SIZE NAME" of a JIT's map, such as /tmp/perf-PID.map, and skips all others. A later
 * line outranks an earlier one, as a JIT reuses its memory. Cuts `text` up.
 */
void symtab_add_jit_map(struct symtab *symtab, char *text);

/* Adds the lines of /proc/kallsyms, unless their addresses are hidden. Cuts `text` up. */
void symtab_add_kallsyms(struct symtab *symtab, char *text);

/* Reads the whole of `text` as hex, with or without 0x. */
bool parse_hex(const char *text, uint64_t *value);

/* Cuts the first word off `*line`. It is empty if there is none. */
char *take_word(char **line);
