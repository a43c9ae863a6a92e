#include "symbols/address_space.h"

#include "base/mem.h"

void address_space_free(void *item)
{
	struct address_space *process = item;

	jit_names_release(&process->jit);
	free(process->mappings);
	free(process);
}

size_t address_space_count_up_to(const struct address_space *process, uint64_t address)
{
	size_t low = 0, high = process->n_mappings;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->mappings[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes `address` a border between mappings, and returns how many lie below it. */
static size_t split_at(struct address_space *process, uint64_t address)
{
	size_t i = address_space_count_up_to(process, address);

	if (i == 0 || process->mappings[i - 1].end <= address)
		return i;
	if (process->mappings[i - 1].start == address)
		return i - 1;
	(void)ARRAY_APPEND(process->mappings, process->n_mappings);

	struct mapping *lower = &process->mappings[i - 1], *upper = lower + 1;

	memmove(upper, lower, (process->n_mappings - i) * sizeof(*lower));
	lower->end = upper->start = address;
	upper->file_offset += address - lower->start;
	return i;
}

void address_space_map(struct address_space *process, struct mapping mapping)
{
	if (mapping.end <= mapping.start)
		return;

	size_t first = split_at(process, mapping.start), after = split_at(process, mapping.end);
	size_t n_after = process->n_mappings - after;

	(void)ARRAY_APPEND(process->mappings, process->n_mappings);
	memmove(&process->mappings[first + 1], &process->mappings[after], n_after * sizeof(struct mapping));
	process->mappings[first] = mapping;
	process->n_mappings = first + 1 + n_after;
}

void address_space_fork(struct address_space *process, const struct address_space *parent)
{
	/* The id was another process's. */
	if (process->has_ended)
		jit_names_release(&process->jit);
	process->has_ended = false;
	memcpy(process->name, parent->name, sizeof(process->name));
	process->n_mappings = 0;
	for (size_t i = 0; i < parent->n_mappings; i++)
		*ARRAY_APPEND(process->mappings, process->n_mappings) = parent->mappings[i];
}

const struct mapping *address_space_find(const struct address_space *process, uint64_t address)
{
	size_t below = address_space_count_up_to(process, address);

	return below && address < process->mappings[below - 1].end ? &process->mappings[below - 1] : NULL;
}
