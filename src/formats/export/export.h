/* Tables written for Linux: perf's JSON files, a patch that adds them, and the Apple driver's tables. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "table/table.h"

/* One JSON array of events and metrics. What perf's format cannot say is left out, and named in `warnings`.
 */
void export_perf_json(const struct table *table, struct buf *out, struct strings *warnings);

/* Where a table's file goes under arch/arm64, such as "apple/a14"; and its rows of mapfile.csv. */
#define PERF_EVENTS_FILE "core-imp-def.json"
char *export_perf_folder(const struct table *table);
void export_perf_rows(const struct table *table, struct buf *out);

/* Each table needs a name and a match. `perf_path` is where perf is in the tree: "tools/perf". */
void export_perf_patch(const struct table *const *tables, size_t count, const char *perf_path,
		       struct buf *out, struct strings *warnings);

/* The event enum and the affinity table of apple_m1_cpu_pmu.c. `prefix` is a C identifier, such as "m1". */
int export_driver(const struct table *table, const char *prefix, struct buf *out, struct error *error);

/* The caller frees it. */
char *upper_case_copy(const char *text);
