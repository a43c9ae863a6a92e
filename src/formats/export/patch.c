#include <inttypes.h>

#include "base/mem.h"
#include "formats/export/export.h"
#include "formats/import/reader.h"

/* The hunk has no context, so patch(1) takes it at this line, or at the end of a shorter mapfile. */
enum { MAPFILE_LINE = 45 };

static const char *vendor_of(const struct table *table)
{
	static const struct {
		uint32_t implementer;
		const char *folder;
	} vendors[] = { { 0x41, "arm" },    { 0x46, "fujitsu" }, { 0x48, "hisilicon" },
			{ 0x4e, "nvidia" }, { 0x61, "apple" },   { 0xc0, "ampere" } };

	for (size_t i = 0; table->n_matches && i < ARRAY_SIZE(vendors); i++)
		if (vendors[i].implementer == table->matches[0].implementer)
			return vendors[i].folder;
	return "custom";
}

char *export_perf_folder(const struct table *table)
{
	/* jevents.py makes a C identifier of it, and no name may lead out of the tree. */
	CLEANUP(freep) char *name = plain_name(table->name ?: "");

	for (char *c = name; (c = strpbrk(c, "._"));)
		*c = '-';
	return xasprintf("%s/%s", vendor_of(table), *name ? name : "custom");
}

void export_perf_rows(const struct table *table, struct buf *out)
{
	CLEANUP(freep) char *folder = export_perf_folder(table);

	for (size_t i = 0; i < table->n_matches; i++)
		buf_printf(out, "0x%016" PRIx32 ",v1,%s,core\n",
			   midr_make(table->matches[i].implementer, table->matches[i].part, 0), folder);
}

/* Inserts `text`, which ends with a newline, after line `after`; 0 makes a new file. */
static void add_diff(struct buf *out, const char *path, int after, const char *text)
{
	size_t lines = 0;

	for (const char *c = text; *c; c++)
		lines += *c == '\n';
	buf_printf(out, "diff --git a/%s b/%s\n", path, path);
	if (after)
		buf_printf(out, "--- a/%s\n", path);
	else
		buf_add_text(out, "new file mode 100644\n--- /dev/null\n");
	buf_printf(out, "+++ b/%s\n@@ -%d,0 +%d,%zu @@\n", path, after, after + 1, lines);
	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		buf_printf(out, "+%.*s\n", (int)(end - text), text);
}

void export_perf_patch(const struct table *const *tables, size_t count, const char *perf_path,
		       struct buf *out, struct strings *warnings)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	size_t length = strlen(perf_path);
	const char *slash = length && perf_path[length - 1] != '/' ? "/" : "";
	CLEANUP(freep) char *top = xasprintf("%s%spmu-events/arch/arm64", perf_path, slash);
	CLEANUP(freep) char *mapfile = xasprintf("%s/mapfile.csv", top);

	for (size_t i = 0; i < count; i++)
		export_perf_rows(tables[i], &text);
	add_diff(out, mapfile, MAPFILE_LINE, buf_text(&text));
	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep) char *folder = export_perf_folder(tables[i]);
		CLEANUP(freep) char *path = xasprintf("%s/%s/" PERF_EVENTS_FILE, top, folder);

		buf_clear(&text);
		export_perf_json(tables[i], &text, warnings);
		add_diff(out, path, 0, buf_text(&text));
	}
}
