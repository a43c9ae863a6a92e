#include "heat/native.h"

#include "base/mem.h"
#include "symbols/demangle.h"

/* Where Linux loads a 64-bit PIE program, apart from its libraries: x86-64, then arm64. */
static bool in_pie_range(uint64_t address)
{
	uint64_t top = address >> 40;

	return (top >= 0x55 && top <= 0x65) || (top >= 0xaa && top <= 0xba);
}

/* The file may be an unstripped copy, such as prog.debug for prog. */
static bool names_file(const char *module, const char *path)
{
	const char *rest = text_after(basename(path), basename(module));

	return rest && (!*rest || *rest == '.');
}

static bool may_be_in_file(const struct site *site, const char *path, const struct elf_image *image)
{
	if (site->block != SITE_NO_BLOCK)
		return false;
	if (site->symbol.module)
		return names_file(site->symbol.module, path);
	/* A call chain's offset may be in any library. */
	return site->in_chain ? !image->is_dynamic : !image->relocated || in_pie_range(site->address);
}

static bool in_code(const struct elf_image *image, uint64_t address)
{
	for (size_t i = 0; i < image->n_segments; i++)
		if (image->segments[i].executable &&
		    address - image->segments[i].address < image->segments[i].file_size)
			return true;
	return false;
}

static bool fits(const struct elf_image *image, const struct site *site, uint64_t address)
{
	const struct symbol *symbol = symtab_find(&image->symtab, address);

	return in_code(image, address) &&
	       (!symbol || !site->symbol.has_offset || symbol->start + site->symbol.offset == address);
}

static bool bias_fits(const char *path, const struct elf_image *image, const struct sites *sites,
		      uint64_t bias)
{
	for (const struct site *site = sites->items; site < sites->items + sites->count; site++)
		if (!site->in_chain && may_be_in_file(site, path, image) &&
		    !fits(image, site, site->address - bias))
			return false;
	return true;
}

/*
 * The text does not say where a PIE was loaded, only that it was on a page. A guess would give wrong names,
 * so this succeeds only if there is one place at which all of the samples are in the file's code.
 */
static bool find_load_bias(const char *path, const struct elf_image *image, const struct sites *sites,
			   uint64_t *bias)
{
	enum { MOST_PAGES = 1 << 18 };
	const struct site *site = sites->items, *end = site + sites->count;
	size_t n_fitting = 0;

	while (site < end && (site->in_chain || !may_be_in_file(site, path, image)))
		site++;
	for (size_t i = 0; site < end && i < image->n_segments; i++) {
		const struct elf_segment *segment = &image->segments[i];
		uint64_t n_pages =
			segment->executable ? MIN(segment->file_size / HEAT_PAGE + 2, MOST_PAGES) : 0;

		for (uint64_t page = 0; page < n_pages && n_fitting < 2; page++) {
			uint64_t candidate =
				(site->address / HEAT_PAGE - segment->address / HEAT_PAGE - page) * HEAT_PAGE;

			if (bias_fits(path, image, sites, candidate)) {
				*bias = candidate;
				n_fitting++;
			}
		}
	}
	return n_fitting == 1;
}

/*
 * In a call chain, Linux 6.1's perf prints offsets in files, and 6.12's prints addresses. The reading that
 * puts more samples in the file's code is taken.
 */
static int settle_chains(const char *path, const struct elf_image *image, struct sites *sites,
			 struct error *error)
{
	size_t n_offsets = 0, n_addresses = 0;

	for (size_t i = 0; i < sites->count; i++) {
		const struct site *site = &sites->items[i];
		const char *module = site->symbol.module;
		uint64_t address;

		if (!site->in_chain || site->block != SITE_NO_BLOCK || (module && !names_file(module, path)))
			continue;

		bool is_offset =
			elf_image_address(image, site->address, &address) && fits(image, site, address);

		n_offsets += is_offset;
		n_addresses += image->relocated ? !is_offset && (module || in_pie_range(site->address))
						: fits(image, site, site->address);
	}
	if (!image->relocated && n_offsets && n_addresses == n_offsets)
		return error_set(error, -EINVAL,
				 "%s: the call chains may hold offsets in this file, or addresses. Run 'perf "
				 "script' with -G.",
				 path);
	for (size_t i = 0; n_addresses > n_offsets && i < sites->count; i++)
		sites->items[i].in_chain = false;
	return 0;
}

static int explain_no_match(const char *path, const struct elf_image *image, const struct sites *sites,
			    struct error *error)
{
	for (size_t i = 0; i < sites->count; i++) {
		const struct script_symbol *symbol = &sites->items[i].symbol;

		/* perf has named this file's samples itself. */
		if (symbol->name && symbol->module && names_file(symbol->module, path))
			return 0;
	}
	if (image->is_dynamic && sites->items[0].in_chain && !sites->items[0].symbol.module)
		return error_set(
			error, -ENOENT,
			"%s: the call chains do not say which file each offset is in. Run 'perf script' "
			"with -G, or add dso to its -F.",
			path);
	return error_set(
		error, -ENOENT, "%s: no sample %s this ELF file. Give the program that was recorded%s.", path,
		image->relocated ? "can be placed for certain in" : "lies in a symbol of",
		image->relocated ? ", or leave out MAP and ELF and run 'perf script' without -F" : "");
}

int native_place_in_elf(const char *path, const struct elf_image *image, struct sites *sites,
			struct heat_trace *trace, struct error *error)
{
	CLEANUP(keymap_release) struct keymap hit = { 0 };
	uint32_t first_block = (uint32_t)trace->n_blocks;
	uint64_t bias = 0;
	int r = settle_chains(path, image, sites, error);

	if (r < 0)
		return r;

	bool knows_bias = !image->relocated || find_load_bias(path, image, sites, &bias);

	for (struct site *site = sites->items; site < sites->items + sites->count; site++) {
		uint64_t address = site->address - bias;

		if (!may_be_in_file(site, path, image) ||
		    !(site->in_chain ? elf_image_address(image, site->address, &address) : knows_bias))
			continue;

		struct symbol *symbol = symtab_find(&image->symtab, address);

		if (!symbol)
			continue;
		site->block = first_block + keymap_number(&hit, (uintptr_t)symbol, 0);
		if (site->block == trace->n_blocks) {
			demangle(&symbol->name);
			heat_trace_add_block(trace, symbol->start + (knows_bias ? bias : 0), symbol->size,
					     symbol->name, site->symbol.module ? site->symbol.module : path);
		}
	}
	return hit.count ? 0 : explain_no_match(path, image, sites, error);
}

static uint64_t hash_text(const char *text)
{
	return text ? keymap_hash(text, strlen(text)) : 0;
}

/* perf prints no sizes, so a block reaches as far as its samples do. */
static void stretch(struct heat_block *block, uint64_t address)
{
	uint64_t last = MAX(block->address + block->span - 1, address);

	block->address = MIN(block->address, address);
	block->span = last - block->address + 1;
}

void native_place_by_name(struct sites *sites, struct heat_trace *trace)
{
	CLEANUP(keymap_release) struct keymap seen = { 0 };
	uint32_t first_block = (uint32_t)trace->n_blocks;
	bool any_name = trace->n_blocks > 0;

	for (size_t i = 0; i < sites->count; i++)
		any_name |= sites->items[i].symbol.name != NULL;
	for (struct site *site = sites->items; any_name && site < sites->items + sites->count; site++) {
		const struct script_symbol *symbol = &site->symbol;
		uint64_t start = site->address - (symbol->name ? symbol->offset : site->address % HEAT_PAGE);
		uint64_t text_key = hash_text(symbol->name) + 3 * hash_text(symbol->module);

		if (site->block != SITE_NO_BLOCK)
			continue;
		site->block = first_block +
			      keymap_number(&seen, symbol->name && !symbol->has_offset ? 0 : start, text_key);
		if (site->block == trace->n_blocks)
			heat_trace_add_block(trace, start, symbol->name ? 1 : HEAT_PAGE,
					     symbol->name ? symbol->name : HEAT_UNKNOWN_NAME, symbol->module);
		stretch(&trace->blocks[site->block], site->address);
	}
}
