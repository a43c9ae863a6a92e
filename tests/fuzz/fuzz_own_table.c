/* Our own format: what loads must give a table that, once written, loads again to the same text. */
#include "base/file.h"
#include "base/mem.h"
#include "config/config.h"
#include "table/read.h"
#include "table/selection.h"
#include "table/write.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(const struct buf *text, struct buf *out)
{
	const struct core_identity core = { .midr = 0x410fc090 }; /* the smallest built-in table, for speed */
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(document_release) struct document document = { 0 };
	CLEANUP(table_freep) struct table *table = NULL;
	CLEANUP(selection_freep) struct selection *selection = NULL;

	document_read("fuzz", text, &document, &findings);

	CLEANUP(config_freep)
	struct config *config =
		config_of_tables("fuzz", (const struct table *const *)document.tables, document.count);

	if (config_table_for_core(config, &core, &table, NULL) < 0 || findings.n_errors)
		return false;
	selection_new(&(struct selection_request){ .table = table, .core = core }, &selection, NULL);
	tables_write((const struct table *[]){ table }, 1, out);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(buf_release) struct buf first = { 0 };
	CLEANUP(buf_release) struct buf second = { 0 };

	buf_add(&text, data, size);
	if (file_decode_text("table", &text, NULL) < 0)
		return 0;
	if (rewrite(&text, &first) && !(rewrite(&first, &second) && text_equal(first.data, second.data)))
		abort();
	return 0;
}
