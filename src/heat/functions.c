/* What bands have in common by their names. */
#include "base/mem.h"
#include "heat/label.h"
#include "heat/layout.h"

/* Such as [unknown], which stands for any code. */
static bool is_function(const struct heat_band *band)
{
	return band->block->name && *band->block->name != '[';
}

static const char *name_of(const struct heat_band *band)
{
	return band->block->name ?: "";
}

static int compare_names(const void *left, const void *right)
{
	const struct heat_band *a = *(struct heat_band *const *)left, *b = *(struct heat_band *const *)right;
	int order = strcmp(a->label, b->label) ?: strcmp(name_of(a), name_of(b)) ?: a->block->module - b->block->module;

	if (!order && a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return order ?: a < b ? -1 : 1;
}

static void link_copies(struct heat_band **sorted, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct heat_band *band = sorted[i], *before = i ? sorted[i - 1] : NULL;
		bool is_copy = before && is_function(band) &&
			       text_equal(band->block->name, before->block->name) &&
			       band->block->module == before->block->module;

		band->first_copy = is_copy ? before->first_copy : band;
		band->first_copy->function_weight += band->weight;
		if (is_copy)
			before->next_copy = band;
	}
}

/* How far the name agrees with another one that has its label; -1 if there is none. */
static long shared_length(const struct heat_band *band, const struct heat_band *other)
{
	const char *name = name_of(band);
	long length = 0;

	if (!other || !text_equal(band->label, other->label))
		return -1;
	while (name[length] && name[length] == name_of(other)[length])
		length++;
	return length;
}

static void tell_labels_apart(struct heat_band **sorted, size_t count)
{
	CLEANUP(freep) long *shared = xcalloc(count + 1, sizeof(*shared));

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && text_equal(name_of(sorted[end]), name_of(sorted[first])))
			end++;

		long above = shared_length(sorted[first], first ? sorted[first - 1] : NULL);
		long below = shared_length(sorted[first], end < count ? sorted[end] : NULL);

		for (size_t i = first; i < end; i++)
			shared[i] = MAX(above, below);
	}
	for (size_t i = 0; i < count; i++)
		if (shared[i] >= 0) {
			struct buf label = { 0 };

			heat_add_distinct_label(&label, name_of(sorted[i]), (size_t)shared[i]);
			free(sorted[i]->label);
			sorted[i]->label = buf_take(&label);
		}
}

void heat_layout_name_bands(struct heat_layout *layout)
{
	CLEANUP(freep) struct heat_band **sorted = xcalloc(layout->n_bands + 1, sizeof(void *));

	for (size_t i = 0; i < layout->n_bands; i++) {
		struct buf label = { 0 };

		sorted[i] = &layout->bands[i];
		heat_add_label(&label, name_of(sorted[i]));
		sorted[i]->label = buf_take(&label);
	}
	qsort(sorted, layout->n_bands, sizeof(void *), compare_names);
	link_copies(sorted, layout->n_bands);
	tell_labels_apart(sorted, layout->n_bands);
}
