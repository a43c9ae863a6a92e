/* Between the parts of the reader of Linux perf's pmu-events files. */
#pragma once

#include "formats/import/reader.h"

/* The keys of an event that stand for fields of its PMU. The last is NULL. */
struct perf_field {
	const char *key, *field;
};
extern const struct perf_field perf_fields[];

/* One of perf's JSON files. */
struct perf_file {
	char *path;
	json_t *entries;
};

/* Start it zeroed. */
struct perf_files {
	struct perf_file *items;
	size_t count;
};

/*
 * Reads `files` into the reader's table. `standard` are the files at the top of their tree, which
 * ArchStdEvent refers to. An event of `standard` or of `nearby` is taken only if a formula needs it.
 */
int perf_read_entries(struct reader *reader, const struct perf_files *files,
		      const struct perf_files *standard, const struct perf_files *nearby);

/* Where a formula's operands come from. */
struct perf_scope {
	struct table *table;       /* gets the events that it lacks */
	const struct table *spare; /* events that the files do not list */
	const char *unit, *compat; /* those of the metric, or NULL */
};

/* Gives every operand an event in the table, and returns the formula in those names. The caller frees it. */
char *perf_resolve_formula(const struct perf_scope *scope, const char *formula);

/*
 * Copies a formula. `replace` gets each operand that is no number, as perf's command line spells it; it adds
 * other text for it to `out`, or returns false to keep it.
 */
typedef bool operand_replacer(const void *context, const char *operand, struct buf *out);
char *perf_rewrite_formula(const char *formula, operand_replacer *replace, const void *context);

struct perf_mapfile {
	struct perf_mapfile_row {
		uint32_t midr;
		char *folder;
	} * rows;
	size_t count;
};

int perf_mapfile_read(struct reader *reader, const char *text, struct perf_mapfile *mapfile);
void perf_mapfile_release(struct perf_mapfile *mapfile);

/* Of the rows for the core's part, that of the latest revision that the core has reached; or NULL. */
const char *perf_mapfile_folder(const struct perf_mapfile *mapfile, uint32_t midr);

/* Adds the cores whose rows name `folder` to the table's matches. */
void perf_mapfile_match(const struct perf_mapfile *mapfile, const char *folder, struct table *table);
