/* The readers of Arm's, perf's and APerf's formats, and the writers on what they read. */

#include "formats/export/export.h"
#include "formats/import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(buf_release) struct buf out = { 0 };
	CLEANUP(strings_release) struct strings warnings = { 0 };
	CLEANUP(table_freep) struct table *table = NULL;
	struct error error;

	buf_add(&bytes, data, size);
	/* With no core, a mapfile is read through but none of its folders is opened. */
	if (import_table("/nonexistent/table", &bytes, NULL, &table, &warnings, &error) == 0) {
		export_perf_json(table, &out, &warnings);
		export_driver(table, "m1", &out, &error);
	}
	return 0;
}
