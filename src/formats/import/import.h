/* Other people's event tables, recognised by their content and read into a table of ours. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "table/cores.h"

/* What import_table() returns, besides 0 and -errno. */
enum {
	IMPORT_NOT_FOREIGN =
		1, /* no table was made: it is our format, or so broken that our reader must say why */
	IMPORT_NEEDS_CORE, /* no table was made: it is a sound tree of many cores, so ask again with a core */
};

/*
 * `bytes` is the file as it is on disk, not decoded; NULL if `path` is a folder, or is asked for again with a
 * core. `core` picks from a mapfile, and may be NULL. An entry that cannot be used is left out and named in
 * `warnings`. Formulas are passed on unchecked. Every message starts with the path.
 */
int import_table(const char *path, const struct buf *bytes, const struct core_identity *core,
		 struct table **table, struct strings *warnings, struct error *error);

/*
 * A table without metrics for the core extends the built-in one, and if it has none at all its events are
 * counted. This undoes both, for a table that only lends its events to the metrics of another file.
 */
void import_make_base(struct table *table);

/* Only pmuctl links libplist, so it installs the reader. Without one, a plist's error names `pmuctl convert`.
 */
struct reader;
typedef int import_plist_reader(struct reader *reader, const struct buf *bytes);
void import_set_plist_reader(import_plist_reader *reader);
