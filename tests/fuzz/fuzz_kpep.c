#include "formats/import/kpep.h"
#include "formats/import/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(table_freep) struct table *table = table_new();

	buf_add(&bytes, data, size);
	kpep_read(&(struct reader){ .path = "plist", .table = table }, &bytes);
	return 0;
}
