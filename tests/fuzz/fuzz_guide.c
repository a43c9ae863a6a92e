#include "formats/import/guide.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf words = { 0 };

	buf_add(&words, data, size);
	table_free(guide_parse(buf_text(&words)));
	return 0;
}
