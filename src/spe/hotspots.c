#include "spe/hotspots.h"

#include "base/mem.h"

enum { CAPACITY = 1 << 16, SLOT_BITS = 17, MEMO_BITS = 16, PROBES = 1023, PID_LIMIT = 1 << 22 };

/*
 * A cache in front of the table and the symbolizer. It collects the counts of an address, so that most
 * records touch one cache line.
 */
struct hotspot_memo {
	uint64_t address;
	pid_t pid;
	uint32_t layout;
	uint32_t item; /* its position + 1; 0 while the memo is empty */
	uint32_t latency_sum;
	uint32_t longest; /* the latency << 8 | the operation */
	uint16_t records;
};

static size_t hash(uint64_t value, unsigned bits)
{
	return (size_t)((value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

/* The slot that holds this instruction, or the empty one where it belongs. */
static uint32_t *find_slot(const struct hotspots *hotspots, const struct hotspot *key)
{
	size_t i = hash(key->offset + 1021 * (uint64_t)(uintptr_t)key->symbol, SLOT_BITS);

	for (; hotspots->slots[i]; i = (i + 1) % (1U << SLOT_BITS)) {
		const struct hotspot *item = &hotspots->items[hotspots->slots[i] - 1];

		if (item->offset == key->offset && item->symbol == key->symbol && item->module == key->module)
			break;
	}
	return &hotspots->slots[i];
}

static int compare_sums(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void settle(struct hotspots *hotspots, struct hotspot_memo *memo)
{
	if (!memo->item)
		return;

	struct hotspot *item = &hotspots->items[memo->item - 1];

	item->records += memo->records;
	item->latency_sum += memo->latency_sum;

	/* One instruction can be several operations; name the one that waited longest. */
	if (memo->longest >> 8 >= item->latency_max) {
		item->latency_max = (uint16_t)(memo->longest >> 8);
		item->operation = (uint8_t)memo->longest;
	}
	memo->item = 0;
}

static void settle_all(struct hotspots *hotspots)
{
	for (size_t i = 0; i < 1U << MEMO_BITS; i++)
		settle(hotspots, &hotspots->memos[i]);
}

static void purge(struct hotspots *hotspots)
{
	uint64_t sums[PROBES];
	size_t kept = 0;

	settle_all(hotspots);
	for (size_t i = 0; i < PROBES; i++)
		sums[i] = hotspots->items[i * (CAPACITY / PROBES)].latency_sum;
	qsort(sums, PROBES, sizeof(*sums), compare_sums);
	memset(hotspots->slots, 0, sizeof(uint32_t) << SLOT_BITS);
	for (size_t i = 0; i < hotspots->count; i++)
		if (hotspots->items[i].latency_sum > sums[PROBES / 2]) {
			hotspots->items[kept] = hotspots->items[i];
			*find_slot(hotspots, &hotspots->items[kept]) = (uint32_t)kept + 1;
			kept++;
		}
	hotspots->count = kept;
	hotspots->uncertainty += sums[PROBES / 2];
}

static uint32_t resolve(struct hotspots *hotspots, pid_t pid, uint64_t address)
{
	/* The symbolizer remembers each pid that it is asked about, and a damaged file has any. */
	struct location location =
		symbolizer_resolve(hotspots->symbolizer, pid >= 0 && pid < PID_LIMIT ? pid : -1, address);
	struct hotspot key = { location.module,          location.name,
			       address - location.start, .address = address,
			       .file = location.file,    .linked_address = address - location.bias };

	if (hotspots->count == CAPACITY && !*find_slot(hotspots, &key))
		purge(hotspots);

	uint32_t *slot = find_slot(hotspots, &key);

	if (!*slot) {
		hotspots->items[hotspots->count++] = key;
		*slot = (uint32_t)hotspots->count;
	}
	return *slot;
}

void hotspots_add(struct hotspots *hotspots, const struct spe_sample *sample)
{
	const struct spe_record *record = sample->record;

	if (!spe_has(record, SPE_PC) || !spe_has(record, SPE_TOTAL_LATENCY))
		return;
	if (!hotspots->items) {
		hotspots->items = xcalloc(CAPACITY, sizeof(*hotspots->items));
		hotspots->slots = xcalloc(1U << SLOT_BITS, sizeof(*hotspots->slots));
		hotspots->memos = xcalloc(1U << MEMO_BITS, sizeof(*hotspots->memos));
	}

	uint64_t address = spe_code_address(record->values[SPE_PC]);
	uint32_t latency = (uint32_t)record->values[SPE_TOTAL_LATENCY];

	/* Neighbouring instructions get neighbouring memos. */
	size_t region = hash((address >> (MEMO_BITS + 2)) + ((uint64_t)sample->pid << 40), MEMO_BITS);
	struct hotspot_memo *memo = &hotspots->memos[(region + (size_t)(address >> 2)) % (1U << MEMO_BITS)];

	if (!memo->item || memo->address != address || memo->pid != sample->pid ||
	    memo->layout != (uint32_t)sample->layout || memo->records == UINT16_MAX) {
		settle(hotspots, memo);

		uint32_t item = resolve(hotspots, sample->pid, address);

		*memo = (struct hotspot_memo){ address, sample->pid, (uint32_t)sample->layout, .item = item };
	}

	uint32_t wait = latency << 8 | spe_operation(record);

	memo->records++;
	memo->latency_sum += latency;
	memo->longest = MAX(memo->longest, wait);
}

static int compare_hotspots(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return compare_sums(&b->latency_sum, &a->latency_sum) ?: compare_sums(&a->address, &b->address);
}

void hotspots_sort(struct hotspots *hotspots)
{
	if (hotspots->count == 0)
		return;
	settle_all(hotspots);
	qsort(hotspots->items, hotspots->count, sizeof(*hotspots->items), compare_hotspots);
}

void hotspots_release(struct hotspots *hotspots)
{
	free(hotspots->items);
	free(hotspots->slots);
	free(hotspots->memos);
}

char *hotspot_source_line(const struct hotspot *spot)
{
	struct source_frame frames[MOST_SOURCE_FRAMES];

	if (!spot->file || !module_source_frames(spot->file, spot->linked_address, frames) || !frames->file)
		return NULL;
	return xasprintf("%s:%d", frames->file, frames->line);
}
