#include "heat/build.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/mem.h"
#include "heat/jit_map.h"
#include "heat/native.h"
#include "perf/sampled_event.h"

#define LARGEST_MAP ((size_t)1 << 30)

struct builder {
	const struct heat_build *request;
	struct heat_trace *trace;
	struct jit_map map;
	struct elf_image image;
	struct sites sites;
};

static void builder_release(struct builder *builder)
{
	jit_map_release(&builder->map);
	elf_image_release(&builder->image);
	sites_release(&builder->sites);
}

static int empty_map(const char *path, struct error *error)
{
	return error_set(
		error, -EINVAL,
		"%s: the map has no entries. Each line must read START SIZE NAME, the numbers in hex.", path);
}

static int load_map(struct builder *builder, struct error *error)
{
	const struct heat_build *request = builder->request;
	CLEANUP(buf_release) struct buf text = { 0 };
	int r = file_read_text(request->map_path, LARGEST_MAP, &text, error);

	if (r < 0)
		return r;

	bool blank = strspn(buf_text(&text), " \t\n") == text.length;

	jit_map_parse(&builder->map, text.data);
	if (!builder->map.entries.n_symbols && !blank)
		return empty_map(request->map_path, error);
	if (request->guest_prefix && !builder->map.is_guest)
		return error_set(error, -EINVAL,
				 "%s: no entry of the map is named %sPC+SPAN. Check --guest-prefix.",
				 request->map_path, request->guest_prefix);
	return 0;
}

/* A file with the code cache's symbol serves to rebase the map; any other, to name native code. */
static int load_elf(struct builder *builder, struct error *error)
{
	const struct heat_build *request = builder->request;
	const char *symbol = request->cache_symbol ? request->cache_symbol : HEAT_DEFAULT_CACHE_SYMBOL;
	uint64_t cache_address;
	int r = elf_image_load(request->elf_path, &builder->image, error);

	if (r < 0 || !request->map_path)
		return r;
	r = elf_find_symbol(request->elf_path, symbol, &cache_address, error);
	if (r < 0)
		return builder->map.is_guest || request->cache_symbol ? r : 0;
	if (!builder->map.entries.n_symbols)
		return empty_map(request->map_path, error);
	jit_map_rebase(&builder->map, cache_address);
	return 0;
}

static void keep_sample(void *context, const struct script_sample *read)
{
	struct builder *builder = context;

	sites_add(&builder->sites, read, builder->trace);
}

static bool is_code(void *context, uint64_t address)
{
	const struct builder *builder = context;

	return jit_map_covers(&builder->map, address) || symtab_find(&builder->image.symtab, address);
}

static int no_samples(const struct script_reader *reader, const char *path, struct error *error)
{
	CLEANUP(buf_release) struct buf others = { 0 };

	for (size_t i = 0; i < reader->left_out.count; i++)
		buf_printf(&others, "%s%s", i ? ", " : "", reader->left_out.names[i]);
	if (others.length && !reader->taken.count)
		return error_set(error, -EINVAL, "%s: no samples of %s, but some of %s. Check --event.", path,
				 reader->only_event, others.data);
	return error_set(
		error, -EINVAL,
		"%s: no samples: no line has a time and an address. Make it with 'perf script -F time,ip%s'.",
		path, reader->only_event ? ",event" : "");
}

static int place_in_map(struct builder *builder, struct error *error)
{
	const struct heat_build *request = builder->request;
	struct jit_map *map = &builder->map;

	jit_map_place(map, &builder->image, &builder->sites, builder->trace);

	/* A program is never loaded below the address that it was linked for. */
	if ((int64_t)map->shift < 0 && !map->used_shift)
		return error_set(error, -EINVAL,
				 "%s: wrong ELF file: its code cache lies above the first entry of %s. "
				 "Give the program that was recorded.",
				 request->elf_path, request->map_path);
	if (builder->trace->n_blocks)
		return 0;
	return error_set(
		error, -EINVAL,
		"%s: the map matches none of the %" PRIu64 " samples%s. Give the map%s of the run that was "
		"recorded%s.",
		request->map_path, builder->trace->n_read, map->is_guest ? " with guest code" : "",
		request->elf_path ? " and the ELF file" : "",
		builder->sites.items[0].in_chain ? ", or hide the call chains with 'perf script -G'" : "");
}

static int place_sites(struct builder *builder, const char *samples_path, struct strings *warnings,
		       struct error *error)
{
	const struct heat_build *request = builder->request;
	struct heat_trace *trace = builder->trace;
	struct error elf_error;
	int r = builder->map.entries.n_symbols ? place_in_map(builder, error) : 0;

	if (r < 0 || !builder->sites.wants_symbols)
		return r;
	if (request->elf_path && !builder->map.is_rebased)
		r = native_place_in_elf(request->elf_path, &builder->image, &builder->sites, trace,
					&elf_error);
	if (r < 0 && !trace->n_blocks)
		return error_set(error, r, "%s", elf_error.message);
	if (r < 0)
		strings_add(warnings, elf_error.message);
	native_place_by_name(&builder->sites, trace);
	if (trace->n_blocks)
		return 0;
	if (request->map_path)
		return empty_map(request->map_path, error);
	return error_set(error, -EINVAL,
			 "%s: the samples have no symbols. Give a MAP or an ELF file, or run 'perf script' "
			 "without -F.",
			 samples_path);
}

int heat_build(const struct heat_build *request, struct lines *samples, struct heat_trace *trace,
	       struct strings *warnings, struct error *error)
{
	CLEANUP(builder_release)
	struct builder builder = {
		.request = request,
		.trace = trace,
		.map.guest_prefix = request->guest_prefix ? request->guest_prefix : HEAT_DEFAULT_GUEST_PREFIX,
		.map.mask = request->mask,
	};
	struct script_reader reader = { .on_sample = keep_sample,
					.is_code = is_code,
					.context = &builder,
					.only_event = request->event };
	int r = request->map_path ? load_map(&builder, error) : 0;

	if (r == 0 && request->elf_path)
		r = load_elf(&builder, error);
	builder.sites.wants_symbols = !builder.map.is_guest;
	if (r == 0)
		r = script_read(&reader, samples, error);
	if (r < 0)
		return r;
	if (!trace->n_samples)
		return no_samples(&reader, samples->path, error);

	CLEANUP(freep) char *event = reader.taken.count ? script_event_name(reader.taken.names[0]) : NULL;

	for (size_t i = 1; i < reader.taken.count; i++) {
		if (!text_equal(script_event_without_pmu(reader.taken.names[0]),
				script_event_without_pmu(reader.taken.names[i])))
			return error_set(error, -EINVAL,
					 "%s: has samples of %s and of %s, which do not add up. Choose one "
					 "with --event.",
					 samples->path, reader.taken.names[0], reader.taken.names[i]);
	}
	sites_count(&builder.sites, trace);
	trace->n_read = trace->n_samples;
	trace->mask = UINT64_MAX;
	r = place_sites(&builder, samples->path, warnings, error);
	if (r < 0)
		return r;
	sites_settle(&builder.sites, trace);
	trace->source = xstrdup(basename(samples->path));
	if (event && reader.has_periods && !builder.map.is_guest)
		trace->unit = xstrdup(strstr(event, "-clock")  ? CPU_TIME_UNIT
				      : reader.taken.count > 1 ? event
							       : reader.taken.names[0]);
	return 0;
}
