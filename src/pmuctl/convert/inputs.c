#include "pmuctl/convert/inputs.h"

#include "base/mem.h"
#include "config/layers.h"
#include "formats/import/import.h"
#include "table/builtin.h"

/* A foreign table may hold metrics that cannot be used; one of ours may not. */
static void keep_what_loaded(struct table *table, const struct table *loaded)
{
	for (size_t i = 0; i < loaded->n_dropped; i++)
		if (loaded->dropped[i].is_metric)
			table_remove_metric(table, loaded->dropped[i].name);
	for (size_t i = 0; i < table->n_events; i++) {
		const struct event *event = table_find_event(loaded, table->events[i].name);

		table->events[i].shared = event && event->shared;
	}
}

static int make_whole(const struct table_options *options, struct table **table, struct error *error)
{
	const struct table *part = *table;
	CLEANUP(config_freep) struct config *config = config_of_tables("the table", &part, 1);
	struct core_identity core = options->core;
	struct table *whole;

	config_take_as_written(config);
	if (part->n_matches && !table_matches(part, core.midr))
		core = (struct core_identity){ .midr = config_first_midr(config) };

	int r = config_table_for_core(config, &core, &whole, error);

	if (r < 0)
		return r;
	whole->n_matches = 0;
	for (size_t i = 0; i < part->n_matches; i++)
		*ARRAY_APPEND(whole->matches, whole->n_matches) = part->matches[i];
	table_free(*table);
	*table = whole;
	return 0;
}

static int take_layer(const struct table_options *options, const struct layer *layer, bool for_linux,
		      struct table **table, struct error *error)
{
	int r = 0;

	if (layer->table)
		*table = table_copy(layer->table);
	else
		r = import_table(layer->path, NULL, &options->core, table, NULL, error);
	if (r < 0)
		return r;
	if (!layer->imported)
		return for_linux && (*table)->extends ? make_whole(options, table, error) : 0;
	if (layer_applies(layer, core_midr(&options->core))) {
		keep_what_loaded(*table, options->table);
		return 0;
	}

	CLEANUP(table_freep) struct table *loaded = NULL;

	r = config_table_for_core(options->config,
				  &(struct core_identity){ .midr = match_first_midr((*table)->matches) },
				  &loaded, error);
	if (r == 0)
		keep_what_loaded(*table, loaded);
	return r;
}

static bool have_same_matches(const struct table *a, const struct table *b)
{
	return a->n_matches == b->n_matches &&
	       (!a->n_matches || memcmp(a->matches, b->matches, a->n_matches * sizeof(*a->matches)) == 0);
}

/* Whether one table can say what the two say. */
static bool can_merge(const struct table *below, const struct table *top, bool for_linux)
{
	if (for_linux)
		return !top->name || (top->n_matches ? have_same_matches(below, top)
						     : top->n_metrics || text_equal(top->name, below->name));
	return have_same_matches(below, top) && !top->removed_events.count && !top->removed_metrics.count &&
	       (!top->extends || text_equal(top->extends, below->extends));
}

int convert_collect(const struct table_options *options, bool for_linux, struct document *tables,
		    struct error *error)
{
	CLEANUP(document_release) struct document inputs = { 0 };

	for (size_t i = 0; i < options->config->n_layers; i++) {
		CLEANUP(table_freep) struct table *table = NULL;
		int r = take_layer(options, &options->config->layers[i], for_linux, &table, error);

		if (r < 0)
			return r;
		*ARRAY_APPEND(inputs.tables, inputs.count) = TAKE_PTR(table);
	}
	for (size_t i = 0; i < inputs.count; i++) {
		CLEANUP(table_freep) struct table *table = TAKE_PTR(inputs.tables[i]);
		struct table *below = tables->count ? tables->tables[tables->count - 1] : NULL;

		if (below && can_merge(below, table, for_linux)) {
			table_extend(below, table);
			below->imported &= table->imported;
			continue;
		}
		if (for_linux && options->cpu && options->core.midr && !table->n_matches)
			table_add_match(table, midr_implementer(options->core.midr),
					midr_part(options->core.midr));
		*ARRAY_APPEND(tables->tables, tables->count) = TAKE_PTR(table);
	}
	return tables->count ? 0 : error_set(error, -EINVAL, "the input holds no table. Check the file.");
}
