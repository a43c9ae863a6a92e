#include "config/config.h"

#include "base/file.h"
#include "base/mem.h"
#include "config/layers.h"
#include "formats/import/import.h"
#include "table/builtin.h"
#include "table/cores.h"
#include "table/read.h"

static struct layer *add_layer(struct config *config, const char *path, struct table *table)
{
	struct layer *layer = ARRAY_APPEND(config->layers, config->n_layers);

	layer->path = xstrdup(path);
	layer->table = table;
	return layer;
}

static bool has_core_events(const struct table *table)
{
	for (size_t i = 0; i < table->n_events; i++)
		if (!table->events[i].pmu)
			return true;
	return false;
}

static void add_own_tables(struct config *config, const char *path, const struct table *const *tables,
			   size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_layer(config, path, table_copy(tables[i]))->is_addition =
			count > 1 && tables[i]->n_events > 0 && !tables[i]->extends &&
			!has_core_events(tables[i]);
}

static void add_file(struct config *config, const char *path, struct findings *findings)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(document_release) struct document document = { 0 };
	struct table *table = NULL;
	struct error error;
	int r = file_read(path, TABLE_MAX_FILE_SIZE, &bytes, &error);
	bool is_folder = r == -EISDIR;

	if (r < 0 && !is_folder) {
		findings_add(findings, true, NULL, 0, "", error.message);
		return;
	}
	r = layer_import(path, is_folder ? NULL : &bytes, NULL, &table, findings);

	if (r == 0 || r == IMPORT_NEEDS_CORE)
		add_layer(config, path, table)->imported = true;
	if (r != IMPORT_NOT_FOREIGN)
		return;
	if (file_decode_text(path, &bytes, &error) < 0) {
		findings_add(findings, true, NULL, 0, "", error.message);
		return;
	}
	document_read(path, &bytes, &document, findings);
	add_own_tables(config, path, (const struct table *const *)document.tables, document.count);
}

static bool only_adds(const struct layer *layer)
{
	return layer->imported && layer->table && layer->table->extends;
}

/* Beside a file that says what to count, a foreign list of events only lends its names. */
static void settle_event_lists(struct config *config)
{
	bool has_other_file = false;

	for (size_t i = 0; i < config->n_layers; i++)
		has_other_file |= !only_adds(&config->layers[i]);
	for (size_t i = 0; has_other_file && i < config->n_layers; i++)
		if (only_adds(&config->layers[i]))
			import_make_base(config->layers[i].table);
}

static struct config *read_files(const struct strings *paths, struct findings *findings)
{
	struct config *config = xcalloc(1, sizeof(*config));

	for (size_t i = 0; paths && i < paths->count; i++)
		add_file(config, paths->items[i], findings);
	settle_event_lists(config);
	return config;
}

struct config *config_of_tables(const char *path, const struct table *const *tables, size_t count)
{
	struct config *config = xcalloc(1, sizeof(*config));

	add_own_tables(config, path, tables, count);
	return config;
}

/* The core to check a layer for, when none is given. */
static struct core_identity likely_core(const struct layer *layer, size_t match)
{
	struct core_identity core = { 0 };

	if (layer->table && layer->table->source_midr)
		core.midr = layer->table->source_midr;
	else if (layer->table && layer->table->n_matches)
		core.midr = match_first_midr(&layer->table->matches[match]);
	else if (layer->table && layer->table->extends)
		core.midr = builtin_first_midr(layer->table->extends);
	return core;
}

/* So that a fault in the part for one core is found on every host of a fleet. */
static void check_named_cores(const struct config *config, enum resolve_checks checks,
			      struct findings *findings)
{
	for (size_t i = 0; i < config->n_layers; i++) {
		const struct layer *layer = &config->layers[i];
		size_t n_matches = layer->table ? layer->table->n_matches : 0;

		/* It was checked with the one below, as it applies to that one's cores too. */
		if (i > 0 && n_matches == 0 && !(layer->table && layer->table->extends))
			continue;
		for (size_t j = 0; j == 0 || (checks == RESOLVE_FOR_VERIFY && j < n_matches); j++) {
			struct core_identity core = likely_core(layer, j);

			table_free(layers_resolve(config, &core, checks, findings));
		}
	}
}

int config_load(const struct strings *paths, struct config **config, struct strings *warnings,
		struct error *error)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(config_freep) struct config *loaded = read_files(paths, &findings);

	check_named_cores(loaded, RESOLVE_FOR_LOAD, &findings);

	int r = findings_to_error(&findings, error);

	if (r < 0)
		return r;
	for (size_t i = 0; warnings && i < findings.count; i++)
		strings_add(warnings, findings.items[i].text);
	*config = TAKE_PTR(loaded);
	return 0;
}

void config_check(const struct config *config, const struct core_identity *core, struct findings *findings)
{
	CLEANUP(strings_release) struct strings unmatched = { 0 };

	if (!core) {
		check_named_cores(config, RESOLVE_FOR_VERIFY, findings);
		for (size_t i = 0; i < config->n_layers; i++)
			if (!config->layers[i].table && !config_first_midr(config))
				findings_add(
					findings, false, config->layers[i].path, 0, "",
					"only the mapfile is checked; give --cpu to check a core's folder");
		return;
	}
	table_free(layers_resolve(config, core, RESOLVE_FOR_VERIFY, findings));
	check_named_cores(config, RESOLVE_FOR_LOAD, findings);
	config_unmatched_paths(config, core, &unmatched);
	for (size_t i = 0; i < unmatched.count; i++)
		findings_add(findings, false, unmatched.items[i], 0, "match",
			     "does not name this core, which keeps its built-in table");
}

void config_verify(const struct strings *paths, const struct core_identity *core, struct findings *findings)
{
	CLEANUP(config_freep) struct config *config = read_files(paths, findings);

	config_check(config, core, findings);
}

int config_table_for_core(const struct config *config, const struct core_identity *core, struct table **table,
			  struct error *error)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(table_freep)
	struct table *resolved = layers_resolve(config, core, RESOLVE_FOR_USE, &findings);
	int r = findings_to_error(&findings, error);

	if (r == 0)
		*table = TAKE_PTR(resolved);
	return r;
}

void config_take_as_written(struct config *config)
{
	config->as_written = true;
}

uint32_t config_first_midr(const struct config *config)
{
	uint32_t midr = 0;

	for (size_t i = 0; !midr && i < config->n_layers; i++)
		midr = likely_core(&config->layers[i], 0).midr;
	return midr;
}

void config_unmatched_paths(const struct config *config, const struct core_identity *core,
			    struct strings *paths)
{
	CLEANUP(strings_release) struct strings matched = { 0 };

	for (size_t i = 0; i < config->n_layers; i++)
		if (layer_applies(&config->layers[i], core_midr(core)))
			strings_add(&matched, config->layers[i].path);
	for (size_t i = 0; i < config->n_layers; i++)
		if (!strings_contain(&matched, config->layers[i].path) &&
		    !strings_contain(paths, config->layers[i].path))
			strings_add(paths, config->layers[i].path);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (size_t i = 0; i < config->n_layers; i++) {
		free(config->layers[i].path);
		table_free(config->layers[i].table);
	}
	free(config->layers);
	free(config);
}
