#include "formats/counts/counts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(lines_release) struct lines lines = { 0 };
	CLEANUP(counts_freep) struct counts *counts = NULL;
	CLEANUP(table_freep) struct table *table = table_new();
	struct event cycles = { .name = (char *)EVENT_CYCLES, .code = 0x11, .has_code = true };
	double value;

	lines_open_memory(&lines, "counts", data, size);
	if (counts_read(&lines, &counts, NULL, NULL) < 0)
		return 0;
	table_put_event(table, &cycles);
	counts_bind(counts, table);
	counts_find(counts, &cycles, EVENT_MODE_ALL, &value);
	counts_find(counts, &cycles, EVENT_MODE_USER, &value);
	return 0;
}
