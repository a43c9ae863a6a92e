#include "heat/jit_map.h"

#include "base/mem.h"

enum { DEFAULT_GUEST_SPAN = 4, MOST_BASES = 8 };

struct guest_code {
	bool has_pc, valid;
	uint64_t pc, span;
};

/* One way to turn sites' addresses into the map's. */
struct map_reading {
	uint64_t shift;
	bool one_module; /* the addresses are offsets, so only those in `module` count */
	const char *module;
	uint64_t n_hits;
};

void jit_map_release(struct jit_map *map)
{
	symtab_release(&map->entries);
}

/* PREFIX PC[+SPAN] */
static struct guest_code parse_guest_name(const struct jit_map *map, const char *name)
{
	struct guest_code code = { .span = DEFAULT_GUEST_SPAN };
	CLEANUP(freep) char *pc = xstrdup(text_after(name, map->guest_prefix));
	char *span = pc;

	if (!pc)
		return code;
	strsep(&span, "+");
	code.has_pc = parse_hex(pc, &code.pc);
	code.valid = code.has_pc && (!span || !*span || parse_hex(span, &code.span));
	return code;
}

void jit_map_parse(struct jit_map *map, char *text)
{
	symtab_add_jit_map(&map->entries, text);
	for (size_t i = 0; i < map->entries.n_symbols && !map->is_guest; i++)
		map->is_guest = parse_guest_name(map, map->entries.symbols[i].name).has_pc;
	if (map->is_guest)
		symtab_index_by_start(&map->entries);
	else
		symtab_index(&map->entries);
}

void jit_map_rebase(struct jit_map *map, uint64_t cache_address)
{
	const uint64_t page_mask = ~(uint64_t)(HEAT_PAGE - 1);

	map->shift =
		(map->entries.symbols[0].start & page_mask) - ((cache_address + HEAT_PAGE - 1) & page_mask);
	map->is_rebased = true;
}

bool jit_map_covers(const struct jit_map *map, uint64_t address)
{
	return symtab_find(&map->entries, address + map->shift) || symtab_find(&map->entries, address);
}

/* What may have to be added to a site's address to give the ELF file's, the likeliest first. */
static size_t list_bases(const struct jit_map *map, const struct elf_image *image, bool in_chain,
			 uint64_t bases[MOST_BASES])
{
	/* Where linkers put a program that is not PIE: GNU ld for 64 bits, Arm and i386, then lld. */
	static const uint64_t usual_bases[] = { 0x400000, 0x10000, 0x8048000, 0x200000 };
	size_t count = 0;

	for (size_t i = 0; in_chain && i < image->n_segments && count < MOST_BASES - 1; i++)
		if (image->segments[i].executable && image->segments[i].address != image->segments[i].offset)
			bases[count++] = image->segments[i].address - image->segments[i].offset;
	bases[count++] = 0;
	if (in_chain && !image->n_segments && (map->is_guest || map->is_rebased))
		for (size_t i = 0; i < ARRAY_SIZE(usual_bases); i++)
			bases[count++] = usual_bases[i];
	return count;
}

/* Keeps in `best` this shift, with its best module, if that hits more samples. */
static void try_shift(const struct jit_map *map, const struct sites *sites, bool in_chain, uint64_t shift,
		      struct map_reading *best)
{
	CLEANUP(keymap_release) struct keymap modules = { 0 };
	CLEANUP(freep) uint64_t *hits = xcalloc(sites->count + 1, sizeof(*hits));
	bool one_module = in_chain && shift != 0;

	for (const struct site *site = sites->items; site < sites->items + sites->count; site++) {
		if (site->in_chain != in_chain || !symtab_find(&map->entries, site->address + shift))
			continue;

		const char *module = one_module ? site->symbol.module : NULL;
		uint32_t number =
			keymap_number(&modules, module ? keymap_hash(module, strlen(module)) : 0, 0);

		hits[number] += site->n_samples;
		if (hits[number] > best->n_hits)
			*best = (struct map_reading){ shift, one_module, module, hits[number] };
	}
}

/* Addresses are the ELF file's and need the shift, unless more of them fit the map without it. */
static struct map_reading choose_reading(struct jit_map *map, const struct elf_image *image,
					 const struct sites *sites, bool in_chain)
{
	uint64_t bases[MOST_BASES];
	size_t count = list_bases(map, image, in_chain, bases);
	struct map_reading shifted = { 0 }, unshifted = { 0 };

	for (size_t i = 0; i < count; i++) {
		try_shift(map, sites, in_chain, bases[i], &unshifted);
		if (map->shift)
			try_shift(map, sites, in_chain, bases[i] + map->shift, &shifted);
	}
	if (!shifted.n_hits || shifted.n_hits < unshifted.n_hits)
		return unshifted;
	map->used_shift = true;
	return shifted;
}

struct ranked_region {
	struct heat_region region;
	uint32_t order;
};

static int compare_regions(const void *left, const void *right)
{
	const struct ranked_region *a = left, *b = right;

	if (a->region.n_entries != b->region.n_entries)
		return a->region.n_entries > b->region.n_entries ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void count_regions(const struct jit_map *map, struct heat_trace *trace)
{
	CLEANUP(keymap_release) struct keymap bases = { 0 };
	CLEANUP(freep) struct ranked_region *ranked = xcalloc(map->entries.n_symbols, sizeof(*ranked));

	for (size_t i = 0; i < map->entries.n_symbols; i++) {
		struct guest_code code = parse_guest_name(map, map->entries.symbols[i].name);

		if (!code.has_pc)
			continue;

		uint32_t number = keymap_number(&bases, code.pc & ~map->mask, 0);

		ranked[number].order = number;
		ranked[number].region.base = code.pc & ~map->mask;
		ranked[number].region.n_entries++;
	}
	qsort(ranked, bases.count, sizeof(*ranked), compare_regions);
	for (size_t i = 0; i < bases.count; i++)
		*ARRAY_APPEND(trace->regions, trace->n_regions) = ranked[i].region;
	trace->mask = map->mask;
	trace->label_base = ranked[0].region.base;
}

static uint32_t add_block(const struct jit_map *map, const struct symbol *entry, struct heat_trace *trace)
{
	struct guest_code code = parse_guest_name(map, entry->name);

	if (!map->is_guest)
		heat_trace_add_block(trace, entry->start, entry->size, entry->name, NULL);
	else if (code.valid)
		heat_trace_add_block(trace, code.pc & map->mask, code.span, NULL, NULL);
	else
		return SITE_NO_BLOCK;
	return (uint32_t)trace->n_blocks - 1;
}

void jit_map_place(struct jit_map *map, const struct elf_image *image, struct sites *sites,
		   struct heat_trace *trace)
{
	const struct map_reading readings[] = { choose_reading(map, image, sites, false),
						choose_reading(map, image, sites, true) };
	CLEANUP(keymap_release) struct keymap hit = { 0 };
	CLEANUP(freep) uint32_t *blocks = xcalloc(map->entries.n_symbols, sizeof(*blocks));

	if (map->is_guest)
		count_regions(map, trace);
	for (struct site *site = sites->items; site < sites->items + sites->count; site++) {
		const struct map_reading *reading = &readings[site->in_chain];
		const struct symbol *entry = symtab_find(&map->entries, site->address + reading->shift);

		if (!entry || (reading->one_module && !text_equal(site->symbol.module, reading->module)))
			continue;

		uint32_t n_hit = hit.count, number = keymap_number(&hit, (uintptr_t)entry, 0);

		if (number == n_hit)
			blocks[number] = add_block(map, entry, trace);
		site->block = blocks[number];
	}
}
