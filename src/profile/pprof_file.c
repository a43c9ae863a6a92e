#include "profile/pprof_file.h"

#include <zlib.h>

#include "base/keymap.h"
#include "base/mem.h"
#include "base/text.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define LARGEST_PROFILE ((size_t)256 << 20)
#define CHUNK ((size_t)1 << 16)

/* Two bytes of a file can ask for a hundred in memory. Real profiles take 10 to 20 times their size. */
#define MEMORY_FOR_A_BYTE 64
#define MOST_MEMORY ((size_t)2 << 30)

const char *const profile_label_names[] = {
	"process", "cgroup", "namespace", "pod", "container", "workload"
};

void pprof_write(const Pprof__Profile *profile, FILE *stream)
{
	size_t size = pprof__profile__get_packed_size(profile);
	CLEANUP(freep) uint8_t *packed = xmalloc(size + 1);
	z_stream gzip = { .next_in = packed, .avail_in = (uInt)pprof__profile__pack(profile, packed) };
	uint8_t chunk[CHUNK];
	int r = deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	while (r == Z_OK) {
		gzip.next_out = chunk;
		gzip.avail_out = sizeof(chunk);
		r = deflate(&gzip, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - gzip.avail_out, stream);
	}
	deflateEnd(&gzip);
}

static int too_large(struct error *error)
{
	return error_set(error, -EFBIG,
			 "is too large: a profile may have %zu MiB once it is unzipped. Record less.",
			 LARGEST_PROFILE >> 20);
}

static int unzip(const struct buf *bytes, struct buf *out, struct error *error)
{
	z_stream gzip = { .next_in = (uint8_t *)bytes->data, .avail_in = (uInt)bytes->length };
	int r = inflateInit2(&gzip, GZIP_WINDOW);

	while (r == Z_OK && out->length <= LARGEST_PROFILE) {
		gzip.next_out = (uint8_t *)buf_reserve(out, CHUNK);
		gzip.avail_out = CHUNK;
		r = inflate(&gzip, Z_NO_FLUSH);
		buf_commit(out, CHUNK - gzip.avail_out);
	}
	inflateEnd(&gzip);
	if (out->length > LARGEST_PROFILE)
		return too_large(error);
	return r == Z_STREAM_END ? 0 : error_set(error, -EBADMSG, "is cut short or damaged. Copy it again.");
}

static void *allocate(void *budget, size_t size)
{
	size_t *left = budget;

	if (size > *left)
		return NULL;
	*left -= size;
	return xmalloc(size ?: 1);
}

static void release(void *budget, void *pointer)
{
	(void)budget;
	free(pointer);
}

void pprof_free(Pprof__Profile *profile)
{
	if (profile)
		pprof__profile__free_unpacked(profile, &(ProtobufCAllocator){ .free = release });
}

struct pprof_check {
	Pprof__Profile *profile;
	struct keymap mappings, functions, locations;
	const char *fault;
};

static void check_text(struct pprof_check *check, int64_t index)
{
	if ((uint64_t)index >= check->profile->n_strings)
		check->fault = "a text is missing";
}

static void define(struct pprof_check *check, struct keymap *ids, uint64_t id)
{
	size_t place = ids->count;

	if (keymap_number(ids, id, 0) != place)
		check->fault = "an id is used twice";
}

static void renumber(struct pprof_check *check, const struct keymap *ids, uint64_t *id)
{
	*id = (uint64_t)(keymap_find(ids, *id, 0) + 1);
	if (!*id)
		check->fault = "an id is not defined";
}

static void check_location(struct pprof_check *check, Pprof__Location *location)
{
	define(check, &check->locations, location->id);
	if (location->mapping_id)
		renumber(check, &check->mappings, &location->mapping_id);
	if (location->n_lines > PPROF_MOST_INLINED)
		check->fault = "an address has too many inlined functions";
	for (size_t i = 0; i < location->n_lines; i++)
		renumber(check, &check->functions, &location->lines[i]->function_id);
}

static void check_sample(struct pprof_check *check, Pprof__Sample *sample)
{
	if (sample->n_values != check->profile->n_types)
		check->fault = "a sample lacks values";
	for (size_t i = 0; i < sample->n_location_ids; i++)
		renumber(check, &check->locations, &sample->location_ids[i]);
	for (size_t i = 0; i < sample->n_labels; i++) {
		check_text(check, sample->labels[i]->key);
		check_text(check, sample->labels[i]->text);
	}
}

static const char *find_fault(Pprof__Profile *profile)
{
	struct pprof_check check = { .profile = profile };

	if (profile->n_types > PPROF_MOST_TYPES)
		return "it has more than 16 sample types";
	check_text(&check, profile->default_type);
	for (size_t i = 0; i < profile->n_comments; i++)
		check_text(&check, profile->comments[i]);
	for (size_t i = 0; i < profile->n_types; i++) {
		check_text(&check, profile->types[i]->name);
		check_text(&check, profile->types[i]->unit);
	}
	for (size_t i = 0; i < profile->n_mappings; i++) {
		define(&check, &check.mappings, profile->mappings[i]->id);
		check_text(&check, profile->mappings[i]->path);
	}
	for (size_t i = 0; i < profile->n_functions; i++) {
		define(&check, &check.functions, profile->functions[i]->id);
		check_text(&check, profile->functions[i]->name);
		check_text(&check, profile->functions[i]->system_name);
		check_text(&check, profile->functions[i]->file);
	}
	for (size_t i = 0; i < profile->n_locations; i++)
		check_location(&check, profile->locations[i]);
	for (size_t i = 0; i < profile->n_samples; i++)
		check_sample(&check, profile->samples[i]);
	keymap_release(&check.mappings);
	keymap_release(&check.functions);
	keymap_release(&check.locations);
	return check.fault;
}

int pprof_parse(const struct buf *bytes, Pprof__Profile **out, struct error *error)
{
	CLEANUP(buf_release) struct buf unzipped = { 0 };

	if (text_after(buf_text(bytes), "PERFILE2"))
		return error_set(error, -EBADMSG,
				 "is a perf.data, not a pprof profile. Open it with 'perf report' "
				 "or 'pmuctl spe report'.");
	if (text_after(buf_text(bytes), "\x1f\x8b")) {
		int r = unzip(bytes, &unzipped, error);

		if (r < 0)
			return r;
		bytes = &unzipped;
	}

	size_t budget = CHUNK + MIN(bytes->length, MOST_MEMORY / MEMORY_FOR_A_BYTE) * MEMORY_FOR_A_BYTE;
	CLEANUP(pprof_freep)
	Pprof__Profile *profile = pprof__profile__unpack(&(ProtobufCAllocator){ allocate, release, &budget },
							 bytes->length, (const uint8_t *)buf_text(bytes));

	if (!profile || !profile->n_types)
		return error_set(error, -EBADMSG,
				 "is not a pprof profile. Make one with 'pmuctl profile record'.");

	const char *fault = find_fault(profile);

	if (fault)
		return error_set(error, -EBADMSG, "is a damaged profile: %s. Record it again.", fault);
	*out = TAKE_PTR(profile);
	return 0;
}

int pprof_read(const char *path, Pprof__Profile **profile, struct error *error)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	int r = file_read(path, LARGEST_PROFILE, &bytes, error);

	if (r >= 0 && (r = pprof_parse(&bytes, profile, error)) < 0)
		error_prefix(error, "%s", path);
	return r;
}
