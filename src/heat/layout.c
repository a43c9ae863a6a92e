#include "heat/layout.h"

#include <math.h>

#include "base/mem.h"

/* A block with this share of the weight has the full height. */
#define HOT_SHARE 0.05
#define LEAST_HEIGHT 0.002

/* Steps of viridis (van der Walt and Smith, CC0), whose lightness only rises: it reads without colour vision.
 */
const uint32_t heat_palette[HEAT_PALETTE_SIZE] = { 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
						   0x28ae80, 0x5ec962, 0xaddc30, 0xfde725 };

static double bytes_of(const struct heat_band *band)
{
	return (double)MAX(band->block->span, 1);
}

static void add_up(struct heat_layout *layout)
{
	const struct heat_trace *trace = layout->trace;

	for (size_t i = 0; i < trace->n_samples; i++) {
		const struct heat_sample *sample = &trace->samples[i];
		struct heat_band *band = &layout->bands[sample->block];

		band->last_ns = sample->time_ns - trace->samples[0].time_ns;
		if (band->n_samples++ == 0)
			band->first_ns = band->last_ns;
		band->weight += (double)sample->weight;
		layout->weight += (double)sample->weight;
	}
	for (size_t i = 0; i < trace->n_blocks; i++) {
		layout->bands[i].block = &trace->blocks[i];
		if (layout->bands[i].n_samples)
			layout->bands[layout->n_bands++] = layout->bands[i];
	}
}

static void find_module_addresses(struct heat_layout *layout)
{
	size_t count = layout->trace->modules.count + 1;
	CLEANUP(freep) uint64_t *lowest = xcalloc(count, sizeof(*lowest));

	memset(lowest, 0xff, count * sizeof(*lowest));
	for (size_t i = 0; i < layout->n_bands; i++) {
		const struct heat_block *block = layout->bands[i].block;

		lowest[block->module + 1] = MIN(lowest[block->module + 1], block->address);
	}
	for (size_t i = 0; i < layout->n_bands; i++)
		layout->bands[i].module_address = lowest[layout->bands[i].block->module + 1];
}

static int compare_places(const void *left, const void *right)
{
	const struct heat_band *a = left, *b = right;

	if (a->module_address != b->module_address)
		return a->module_address < b->module_address ? -1 : 1;
	if (a->block->module != b->block->module)
		return a->block->module < b->block->module ? -1 : 1;
	if (a->block->address != b->block->address)
		return a->block->address < b->block->address ? -1 : 1;
	if (a->block->span != b->block->span)
		return a->block->span < b->block->span ? -1 : 1;
	return strcmp(a->block->name ? a->block->name : "", b->block->name ? b->block->name : "");
}

/* Aliases of guest code are separate blocks in the trace, but one band. */
static void merge_twins(struct heat_layout *layout)
{
	size_t kept = 0;

	for (size_t i = 0; i < layout->n_bands; i++) {
		struct heat_band band = layout->bands[i];

		if (kept && compare_places(&layout->bands[kept - 1], &band) == 0) {
			struct heat_band *twin = &layout->bands[kept - 1];

			twin->weight += band.weight;
			twin->n_samples += band.n_samples;
			twin->first_ns = MIN(twin->first_ns, band.first_ns);
			twin->last_ns = MAX(twin->last_ns, band.last_ns);
		} else {
			layout->bands[kept++] = band;
		}
		layout->band_of_block[band.block - layout->trace->blocks] = (uint32_t)kept - 1;
	}
	layout->n_bands = kept;
}

static int compare_weights(const void *left, const void *right)
{
	const struct heat_band *a = *(const struct heat_band *const *)left;
	const struct heat_band *b = *(const struct heat_band *const *)right;

	if (a->first_copy->function_weight != b->first_copy->function_weight)
		return a->first_copy->function_weight > b->first_copy->function_weight ? -1 : 1;
	if (a->first_copy != b->first_copy)
		return a->first_copy < b->first_copy ? -1 : 1;
	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a < b ? -1 : 1;
}

/* Places `first` and the bands that overlap it at `ends`, which it moves on. Returns the next band. */
static struct heat_band *place_cluster(const struct heat_layout *layout, struct heat_band *first,
				       double ends[HEAT_ROWS_COUNT])
{
	struct heat_band *next = first;
	double bytes = 0, heat_height = 0;

	do {
		double share = layout->weight > 0 ? next->weight / layout->weight : 1;

		bytes = fmax(bytes, (double)(next->block->address - first->block->address) + bytes_of(next));
		heat_height += fmax(sqrt(fmin(share / HOT_SHARE, 1)), LEAST_HEIGHT);
		next++;
	} while (next < layout->bands + layout->n_bands && next->block->module == first->block->module &&
		 (double)(next->block->address - first->block->address) < bytes);

	const double heights[] = { [HEAT_ROWS_BY_HEAT] = heat_height, [HEAT_ROWS_BY_SIZE] = bytes };

	for (int rows = 0; rows < HEAT_ROWS_COUNT; rows++) {
		for (struct heat_band *band = first; band < next; band++) {
			double offset = (double)(band->block->address - first->block->address);

			band->top[rows] = ends[rows] + offset / bytes * heights[rows];
			band->bottom[rows] = ends[rows] + (offset + bytes_of(band)) / bytes * heights[rows];
		}
		ends[rows] += heights[rows];
	}
	return next;
}

void heat_layout_init(struct heat_layout *layout, const struct heat_trace *trace)
{
	double ends[HEAT_ROWS_COUNT] = { 0 };

	*layout = (struct heat_layout){
		.trace = trace,
		.bands = xcalloc(trace->n_blocks, sizeof(*layout->bands)),
		.band_of_block = xcalloc(trace->n_blocks, sizeof(*layout->band_of_block)),
		.ranking = xcalloc(trace->n_blocks, sizeof(void *)),
	};
	add_up(layout);
	find_module_addresses(layout);
	qsort(layout->bands, layout->n_bands, sizeof(*layout->bands), compare_places);
	merge_twins(layout);
	heat_layout_name_bands(layout);
	for (struct heat_band *band = layout->bands; band < layout->bands + layout->n_bands;)
		band = place_cluster(layout, band, ends);
	for (size_t i = 0; i < layout->n_bands; i++) {
		struct heat_band *band = &layout->bands[i];

		for (int rows = 0; rows < HEAT_ROWS_COUNT; rows++) {
			band->top[rows] /= ends[rows];
			band->bottom[rows] /= ends[rows];
		}
		layout->ranking[i] = band;
	}
	qsort(layout->ranking, layout->n_bands, sizeof(void *), compare_weights);
}

void heat_layout_release(struct heat_layout *layout)
{
	for (size_t i = 0; i < layout->n_bands; i++)
		free(layout->bands[i].label);
	free(layout->bands);
	free(layout->band_of_block);
	free(layout->ranking);
	*layout = (struct heat_layout){ 0 };
}
