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

/* Arm's file names one revision. It serves those that share a built-in table with it, on Cobalt 100 too. */
static void match_revisions(struct table *table)
{
	const char *name = table->source_midr ? builtin_name_for_midr(table->source_midr) : NULL;
	CLEANUP(table_freep) struct table *builtin = NULL;

	if (!name || table_builtin(name, &builtin, NULL) < 0)
		return;
	table->n_matches = 0;
	for (size_t i = 0; i < builtin->n_matches; i++)
		if (builtin->matches[i].part == midr_part(table->source_midr))
			*ARRAY_APPEND(table->matches, table->n_matches) = builtin->matches[i];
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
	keep_what_loaded(*table, options->table);
	if (!for_linux)
		match_revisions(*table);
	return 0;
}

/* A table without a match is for all cores. */
static bool share_a_core(const struct table *a, const struct table *b)
{
	for (size_t i = 0; i < a->n_matches; i++)
		if (table_matches(b, match_first_midr(&a->matches[i])))
			return true;
	for (size_t i = 0; i < b->n_matches; i++)
		if (table_matches(a, match_first_midr(&b->matches[i])))
			return true;
	return !a->n_matches || !b->n_matches;
}

/* What loaded among the tables of other cores may not load without them. */
static void set_apart(const struct config *config, const struct document *inputs, struct table *table)
{
	const struct core_identity core = { .midr = match_first_midr(table->matches) };
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(freep) struct layer *layers = xcalloc(inputs->count, sizeof(*layers));
	size_t count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		if (!share_a_core(inputs->tables[i], table))
			continue;
		layers[count] = config->layers[i];
		layers[count++].table = inputs->tables[i];
	}
	/* A list of events that has no file to lend its names to leaves the built-in metrics in place. */
	if (count == 1 && !table->n_metrics && !table->extends)
		table->extends = xstrdup(EXTENDS_AUTO);

	CLEANUP(table_freep)
	struct table *loaded =
		layers_resolve(&(struct config){ layers, count }, &core, RESOLVE_FOR_USE, &findings);

	for (size_t i = 0; i < count; i++)
		if (layers[i].imported)
			keep_what_loaded(layers[i].table, loaded);
}

/*
 * A foreign table is used on any core, and with a match one of ours would not be. So it keeps its match only
 * beside a table for other cores. `inputs` has a table for each layer of `config`.
 */
static void settle_matches(const struct config *config, const struct document *inputs)
{
	bool stay_apart = false;

	for (size_t i = 0; i < inputs->count; i++)
		for (size_t k = 0; config->layers[i].imported && k < inputs->count; k++)
			stay_apart |= !share_a_core(inputs->tables[i], inputs->tables[k]);
	for (size_t i = 0; i < inputs->count; i++) {
		struct table *table = inputs->tables[i];

		if (!config->layers[i].imported || !table->n_matches)
			continue;
		if (stay_apart)
			set_apart(config, inputs, table);
		else if (!table->extends)
			table->n_matches = 0;
	}
}

static bool have_same_matches(const struct table *a, const struct table *b)
{
	return a->n_matches == b->n_matches &&
	       (!a->n_matches || memcmp(a->matches, b->matches, a->n_matches * sizeof(*a->matches)) == 0);
}

/* Whether one table can say what the two say. */
static bool can_merge(const struct table *below, const struct table *top, bool for_linux)
{
	if (below->source_midr && top->source_midr &&
	    builtin_name_for_midr(below->source_midr) != builtin_name_for_midr(top->source_midr))
		return false;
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
	if (!for_linux)
		settle_matches(options->config, &inputs);
	for (size_t i = 0; i < inputs.count; i++) {
		CLEANUP(table_freep) struct table *table = TAKE_PTR(inputs.tables[i]);
		struct table *below = tables->count ? tables->tables[tables->count - 1] : NULL;

		if (below && can_merge(below, table, for_linux)) {
			table_extend(below, table);
			continue;
		}
		if (for_linux && options->cpu && options->core.midr && !table->n_matches)
			table_add_match(table, midr_implementer(options->core.midr),
					midr_part(options->core.midr));
		*ARRAY_APPEND(tables->tables, tables->count) = TAKE_PTR(table);
	}
	return tables->count ? 0 : error_set(error, -EINVAL, "the input holds no table. Check the file.");
}
