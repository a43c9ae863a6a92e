/* perf's mapfile.csv: which folder of the tree is for which cores. */
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/perf.h"

/* A spreadsheet may save it with semicolons or tabs, quotes, and its own first line. */
#define SEPARATORS ",;\t"
#define BLANKS " \t\n\"" SEPARATORS

static bool is_comment(const char *line)
{
	return *line == '#' || text_after(line, "sep=");
}

bool is_perf_mapfile(const char *text)
{
	while (is_comment(text += strspn(text, BLANKS)))
		text += strcspn(text, "\n");
	text += strncasecmp(text, "0x", 2) == 0 ? strcspn(text, "\n" SEPARATORS) : strlen(text);
	return *text && *text != '\n';
}

int perf_mapfile_read(struct reader *reader, const char *text, struct perf_mapfile *mapfile)
{
	for (size_t number = 1, length; *text; text += length + (text[length] == '\n'), number++) {
		CLEANUP(freep) char *line = xstrndup(text, length = strcspn(text, "\n"));
		CLEANUP(strings_release) struct strings fields = { 0 };
		uint64_t midr;

		strings_split(&fields, line, "\"" SEPARATORS);
		if (!fields.count || is_comment(fields.items[0]))
			continue;
		if (fields.count < 3 || !parse_u64(fields.items[0], &midr))
			return reader_fail(reader,
					   "line %zu of the mapfile is not MIDR,version,folder,type. "
					   "Give the tree for arm64.",
					   number);
		*ARRAY_APPEND(mapfile->rows, mapfile->count) =
			(struct perf_mapfile_row){ (uint32_t)midr, xstrdup(fields.items[2]) };
	}
	return 0;
}

void perf_mapfile_release(struct perf_mapfile *mapfile)
{
	for (size_t i = 0; i < mapfile->count; i++)
		free(mapfile->rows[i].folder);
	free(mapfile->rows);
}

static bool is_same_part(uint32_t a, uint32_t b)
{
	return midr_implementer(a) == midr_implementer(b) && midr_part(a) == midr_part(b);
}

const char *perf_mapfile_folder(const struct perf_mapfile *mapfile, uint32_t midr)
{
	const struct perf_mapfile_row *best = NULL;

	for (const struct perf_mapfile_row *row = mapfile->rows; row < mapfile->rows + mapfile->count; row++)
		if (is_same_part(row->midr, midr) && midr_revision(row->midr) <= midr_revision(midr) &&
		    (!best || midr_revision(row->midr) > midr_revision(best->midr)))
			best = row;
	if (!best && midr_of_design(midr) != midr)
		return perf_mapfile_folder(mapfile, midr_of_design(midr));
	return best ? best->folder : NULL;
}

void perf_mapfile_match(const struct perf_mapfile *mapfile, const char *folder, struct table *table)
{
	for (size_t i = 0; i < mapfile->count && table->n_matches < TABLE_MAX_MATCHES / 2; i++) {
		uint32_t midr = mapfile->rows[i].midr;

		if (!text_equal(mapfile->rows[i].folder, folder))
			continue;

		struct core_match *match = table_add_match(table, midr_implementer(midr), midr_part(midr));

		match->first_revision = midr_revision(midr);
		for (size_t k = 0; k < mapfile->count; k++) {
			uint32_t next = mapfile->rows[k].midr;

			if (is_same_part(next, midr) && midr_revision(next) > match->first_revision)
				match->last_revision = MIN(match->last_revision, midr_revision(next) - 1);
		}
	}
}
