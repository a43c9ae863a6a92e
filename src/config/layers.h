/* Inside a config: its files as layers, and the table that they make for a core. */
#pragma once

#include "base/buf.h"
#include "table/cores.h"
#include "table/findings.h"

struct layer {
	char *path;
	struct table *table; /* NULL for a tree of many cores, which is read once the core is known */
	bool imported;
	bool is_addition; /* the other PMUs' part of a file of several tables: it does not replace the
			     built-in */
};

struct config {
	struct layer *layers;
	size_t n_layers;
	bool as_written;
};

static inline bool layer_applies(const struct layer *layer, uint32_t midr)
{
	return !layer->table || layer->table->n_matches == 0 || table_matches(layer->table, midr);
}

/* As import_table(), with what it says put among the findings, and all metrics in the default set. */
int layer_import(const char *path, const struct buf *bytes, const struct core_identity *core,
		 struct table **table, struct findings *findings);

enum resolve_checks {
	RESOLVE_FOR_USE,
	RESOLVE_FOR_LOAD, /* the core is only a guess, so trees of many cores are not read */
	RESOLVE_FOR_VERIFY,
};

/* Makes a table even if there are errors. */
struct table *layers_resolve(const struct config *config, const struct core_identity *core,
			     enum resolve_checks checks, struct findings *findings);
