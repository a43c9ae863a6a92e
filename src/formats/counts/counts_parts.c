/* A file's runs or intervals, as the differences between copies of its running sums. */
#include <math.h>

#include "base/mem.h"
#include "formats/counts/counts.h"

enum { MOST_PARTS = 1024, MOST_SUMS = 1 << 22 };

/* Each set's weight, and then its members. Sets are only ever appended, so an earlier copy is a prefix. */
static void copy_sums(const struct counts *counts, struct count_part *part)
{
	for (size_t i = 0; i < counts->n_sets; i++) {
		const struct count_set *set = &counts->sets[i];

		*ARRAY_APPEND(part->sums, part->n_sums) = set->weight;
		for (size_t k = 0; k < set->n_members; k++)
			*ARRAY_APPEND(part->sums, part->n_sums) = set->members[k].value;
	}
}

static void merge_neighbours(struct counts *counts)
{
	for (size_t i = 0; i < counts->n_parts / 2; i++) {
		free(counts->parts[2 * i].sums);
		counts->parts[i] = counts->parts[2 * i + 1];
	}
	counts->n_parts /= 2;
	counts->part_doublings++;
}

void counts_end_part(struct counts *counts, double end, size_t n_intervals, bool is_last)
{
	size_t n_ended = counts->n_parts ? counts->parts[counts->n_parts - 1].n_intervals : 0;

	if (n_intervals == n_ended ||
	    (!is_last && n_intervals - n_ended < (size_t)1 << counts->part_doublings))
		return;

	struct count_part *part = ARRAY_APPEND(counts->parts, counts->n_parts);

	*part = (struct count_part){ .end = end, .n_intervals = n_intervals };
	copy_sums(counts, part);
	if (counts->n_parts % 2 == 0 &&
	    (counts->n_parts == MOST_PARTS || counts->n_parts * part->n_sums > MOST_SUMS))
		merge_neighbours(counts);
}

struct counts counts_part(const struct counts *counts, size_t index)
{
	const struct count_part *now = &counts->parts[index],
				*before = index ? now - 1 : &(struct count_part){ 0 };
	double runs = counts->has_intervals ? 1 : (double)(now->n_intervals - before->n_intervals);
	struct counts part = *counts;

	part.items = xcalloc(counts->n_items + 1, sizeof(*part.items));
	part.sets = xcalloc(counts->n_sets + 1, sizeof(*part.sets));
	part.n_sets = 0;
	part.seconds = isnan(counts->seconds) ? NAN : (now->end - before->end) / runs;
	for (size_t i = 0; i < counts->n_items; i++) {
		part.items[i] = counts->items[i];
		part.items[i].value = 0;
		part.items[i].counted = false;
		part.items[i].coverage = 1;
	}
	for (size_t s = 0, at = 0; at < now->n_sums; at += 1 + counts->sets[s++].n_members) {
		const struct count_set *whole = &counts->sets[s];
		double weight = now->sums[at] - (at < before->n_sums ? before->sums[at] : 0);

		if (weight <= 0)
			continue;

		struct count_set *set = &part.sets[part.n_sets++];

		*set = (struct count_set){ xcalloc(whole->n_members + 1, sizeof(*set->members)),
					   whole->n_members, weight };
		for (size_t k = 0; k < set->n_members; k++) {
			double value = (now->sums[at + 1 + k] -
					(at < before->n_sums ? before->sums[at + 1 + k] : 0)) /
				       runs;
			struct count *item = &part.items[whole->members[k].item];

			set->members[k] = (struct count_set_member){ whole->members[k].item, value };
			item->value += isnan(value) ? 0 : value;
			item->counted |= !isnan(value);
		}
	}
	return part;
}

void counts_part_release(struct counts *part)
{
	for (size_t s = 0; s < part->n_sets; s++)
		free(part->sets[s].members);
	free(part->sets);
	free(part->items);
}
