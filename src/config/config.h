/* A config: the files that a user gave, in any format that we read, and the tables that they make. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "table/cores.h"
#include "table/findings.h"
#include "table/table.h"

struct config;

/* No paths give the built-in tables alone. What loads with a fault (one bad metric) is added to `warnings`.
 */
int config_load(const struct strings *paths, struct config **config, struct strings *warnings,
		struct error *error);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

/*
 * The whole table for one kind of core: the built-in one, with the files laid over it or in its place. It
 * always has EVENT_CYCLES and EVENT_INSTRUCTIONS. Events of other PMUs that the files define are in it too.
 */
int config_table_for_core(const struct config *config, const struct core_identity *core, struct table **table,
			  struct error *error);

/* As config_load(), for tables that are in memory; `path` is for messages. It copies them. */
struct config *config_of_tables(const char *path, const struct table *const *tables, size_t count);

/* The first core that one of the files is written for, or 0. */
uint32_t config_first_midr(const struct config *config);

/* Adds the files of which no part is for this core. */
void config_unmatched_paths(const struct config *config, const struct core_identity *core,
			    struct strings *paths);

/*
 * For commands that are about the files themselves, not about what is served: a foreign file then stands
 * alone, IPC is not added, and no metric is renamed.
 */
void config_take_as_written(struct config *config);

/*
 * Finds every fault of the files, laid over each other, codes that are too wide included. With `core` NULL
 * they are checked for each core that they name, and those that name none for a plain ARMv8 core.
 */
void config_verify(const struct strings *paths, const struct core_identity *core, struct findings *findings);

/* As config_verify(), for what is loaded already. */
void config_check(const struct config *config, const struct core_identity *core, struct findings *findings);
