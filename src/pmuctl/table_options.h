/* The flags with which commands choose a core, its table and its metrics. */
#pragma once

#include "base/flags.h"
#include "config/config.h"
#include "host/host.h"
#include "table/selection.h"

/* Start it zeroed, under CLEANUP(table_options_release). */
struct table_options {
	const char *cpu;
	struct strings paths;
	struct metric_choice choice;
	bool as_written;  /* see config_take_as_written() */
	struct host host; /* zeroed, it is this one */

	/* Filled by table_options_load(). */
	struct config *config;
	struct core_identity core;
	struct table *table;
	struct topology *topology;
	struct core_type *core_type; /* the host's, where `core` is that; else NULL */
};

/* Rows of a flag table. */
#define CPU_FLAG(options)                                                                                    \
	{                                                                                                    \
		"cpu", 0, FLAG_TEXT, &(options)->cpu, "NAME|MIDR",                                           \
			"The core, such as neoverse-v2 or 0x410fd4f0 (default: this host's, or else the "    \
			"one that the tables name)."                                                         \
	}
#define PMU_CONFIG_FLAG(options)                                                                             \
	{                                                                                                    \
		"pmu-config", 0, FLAG_LIST, &(options)->paths, "FILE",                                       \
			"A table of events and metrics, in any supported format. May be repeated; a later "  \
			"file overrides an earlier one."                                                     \
	}
#define METRIC_FLAGS(options)                                                                                \
	{                                                                                                    \
		"metric-sets",                                                                               \
		0,                                                                                           \
		FLAG_LIST,                                                                                   \
		&(options)->choice.sets,                                                                     \
		"SET,...",                                                                                   \
		"Sets of metrics: default, topdown, cache, tlb, branch, mix, all, or a table's own."         \
	},                                                                                                   \
	{                                                                                                    \
		"metrics", 0, FLAG_LIST, &(options)->choice.names, "NAME,...",                               \
			"Metrics by name, alone or beside --metric-sets. Fewer metrics are more exact."      \
	}

void table_options_release(struct table_options *options);

/* Adds operands to the paths, after those of --pmu-config. */
void table_options_add_paths(struct table_options *options, char *const *paths, size_t count);

/*
 * Each of these logs its warnings and its fault, and returns an exit status.
 *
 * The first only loads `config`, for a command that counts on each of this host's cores.
 */
int table_options_load_config(struct table_options *options);

/*
 * Loads `config`, chooses `core` and makes its `table`. The core is that of --cpu; else this host's first, if
 * it is an ARM core; else the first that the files name; else a plain ARMv8 core, unless there are no files
 * and this host has generic events.
 */
int table_options_load(struct table_options *options);

/* After table_options_load(): what the daemon would count on that core. */
int table_options_select(const struct table_options *options, struct selection **selection);
