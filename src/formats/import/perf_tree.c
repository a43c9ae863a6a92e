/* perf's pmu-events tree: finding the files that belong to a path or to a core. */

#include <dirent.h>
#include <libgen.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/outage.h"
#include "formats/import/import.h"
#include "formats/import/perf.h"

static void perf_files_release(struct perf_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		json_decref(files->items[i].entries);
	}
	free(files->items);
}

static bool folder_has(const char *folder, const char *name, mode_t kind)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", folder, name);

	return file_is(path, kind);
}

/* NULL if it cannot be found. The caller frees it. */
static char *whole_path_of(const char *path)
{
	char *whole = realpath(path, NULL);

	if (!whole)
		outage_note(path);
	return whole;
}

static int is_json_name(const struct dirent *item)
{
	const char *extension = strrchr(item->d_name, '.');

	return item->d_name[0] != '.' && extension && strcasecmp(extension, ".json") == 0 &&
	       !text_equal(item->d_name, "metricgroups.json");
}

static int list_json_files(struct reader *reader, const char *folder, struct strings *paths)
{
	struct dirent **items;
	int count = scandir(folder, &items, is_json_name, alphasort);

	if (count < 0)
		return error_set(reader->error, outage_note(folder),
				 "%s: cannot be read: %m. Check the path and its permissions.", folder);
	for (int i = 0; i < count; i++) {
		if (folder_has(folder, items[i]->d_name, S_IFREG))
			strings_addf(paths, "%s/%s", folder, items[i]->d_name);
		free(items[i]);
	}
	free(items);
	return 0;
}

/* `room` is how many more bytes the folder may hold. */
static int load_file(struct reader *file, size_t *room, struct perf_files *files)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	json_auto_t *entries = NULL;
	int r = file_read_text(file->path, TABLE_MAX_FILE_SIZE, &text, file->error);

	if (r < 0)
		return r;
	if (text.length > *room)
		return reader_fail(
			file, "takes its folder past the limit of 16 MiB. Keep the files that you need.");
	*room -= text.length;
	r = reader_parse_json(file, &text, &entries);
	if (r < 0)
		return r;

	const json_t *first = json_array_get(entries, 0);

	if (!json_is_array(entries) || json_object_get(first, "nrs"))
		return reader_fail(file,
				   "is not one of perf's event files, and only those are read by the folder. "
				   "Name the file itself.");
	*ARRAY_APPEND(files->items, files->count) =
		(struct perf_file){ .path = xstrdup(file->path), .entries = json_incref(entries) };
	return 0;
}

/* Files that were not asked for are `optional`: what is missed in one is reported where it is needed. */
static int load_folder(struct reader *reader, const char *folder, bool optional, struct perf_files *files)
{
	CLEANUP(strings_release) struct strings paths = { 0 };
	size_t room = TABLE_MAX_FILE_SIZE;
	int r = list_json_files(reader, folder, &paths);

	for (size_t i = 0; i < paths.count && (r == 0 || optional); i++)
		r = load_file(&(struct reader){ .path = paths.items[i], .error = reader->error }, &room,
			      files);
	return r;
}

/* The top of the tree that `folder` is in, or NULL. The caller frees it. */
static char *find_top(const char *folder)
{
	static const char *const marks[] = { "mapfile.csv", "common-and-microarch.json", "recommended.json",
					     "sbsa.json" };
	enum { MAX_DEPTH = 4 };
	CLEANUP(freep) char *path = whole_path_of(folder);

	for (int depth = 0; path && *path && depth <= MAX_DEPTH; depth++) {
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
			if (folder_has(path, marks[i], S_IFREG))
				return TAKE_PTR(path);
		*strrchr(path, '/') = '\0';
	}
	return NULL;
}

static char *folder_of(const char *path)
{
	CLEANUP(freep) char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

/* A folder that was copied out of its tree still has perf's name, such as neoverse-n2-v2. */
static void match_by_name(struct table *table, const char *name)
{
	CLEANUP(strings_release) struct strings models = { 0 };
	const char *list = text_after(name, "neoverse-") ?: text_after(name, "cortex-");

	strings_split(&models, list ?: name, list ? "-" : "");
	for (size_t i = 0; i < models.count; i++) {
		struct core_identity core;
		struct error ignored;

		if (core_parse(models.items[i], &core, &ignored) < 0 || !core_find(&core)) {
			table->n_matches = 0;
			return;
		}
		table_add_match(table, midr_implementer(core.midr), midr_part(core.midr));
	}
}

/* `folder` is a whole path, and `top` that of its tree or NULL. */
static void match_folder(struct reader *reader, const char *top, const char *folder)
{
	CLEANUP(perf_mapfile_release) struct perf_mapfile rows = { 0 };
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(freep) char *path = top ? xasprintf("%s/mapfile.csv", top) : NULL;
	struct error ignored;

	if (reader->table->n_matches || !folder || text_equal(folder, top))
		return;
	if (path && file_is(path, S_IFREG) &&
	    file_read_text(path, TABLE_MAX_FILE_SIZE, &text, &ignored) == 0 &&
	    perf_mapfile_read(&(struct reader){ .path = path, .error = &ignored }, buf_text(&text), &rows) ==
		    0)
		perf_mapfile_match(&rows, folder + strlen(top) + 1, reader->table);
	if (!reader->table->n_matches)
		match_by_name(reader->table, strrchr(folder, '/') + 1);
}

int read_perf_file(struct reader *reader, json_t *root)
{
	struct perf_file file = { .path = (char *)reader->path, .entries = root };
	CLEANUP(perf_files_release) struct perf_files standard = { 0 };
	CLEANUP(perf_files_release) struct perf_files nearby = { 0 };
	CLEANUP(freep) char *folder = folder_of(reader->path);
	CLEANUP(freep) char *top = find_top(folder);
	CLEANUP(freep) char *whole_path = whole_path_of(folder);

	match_folder(reader, top, whole_path);
	if (top) {
		reader->is_for_all_cores = text_equal(whole_path, top);
		load_folder(reader, top, true, &standard);
		load_folder(reader, folder, true, &nearby);
	}
	return perf_read_entries(reader, &(struct perf_files){ &file, 1 }, &standard, &nearby);
}

static int read_leaf(struct reader *reader, const char *folder)
{
	CLEANUP(perf_files_release) struct perf_files files = { 0 };
	CLEANUP(perf_files_release) struct perf_files standard = { 0 };
	CLEANUP(freep) char *top = find_top(folder);
	CLEANUP(freep) char *sys = xasprintf("%s/sys", folder);
	CLEANUP(freep) char *whole_path = whole_path_of(folder);
	int r = load_folder(reader, folder, false, &files);

	if (r == 0 && !files.count && folder_has(folder, "sys", S_IFDIR))
		r = load_folder(reader, sys, false, &files);
	if (r < 0)
		return r;
	if (!files.count)
		return error_set(
			reader->error, -EINVAL,
			"%s: holds no JSON files and no mapfile.csv. Name one core's folder, or arch/arm64.",
			folder);
	if (top)
		load_folder(reader, top, true, &standard);
	match_folder(reader, top, whole_path);
	if (whole_path)
		reader->table->name = xstrdup(strrchr(whole_path, '/') + 1);
	return perf_read_entries(reader, &files, &standard, &(struct perf_files){ 0 });
}

static int read_tree(struct reader *reader, const char *top, const char *mapfile,
		     const struct core_identity *core)
{
	CLEANUP(perf_mapfile_release) struct perf_mapfile rows = { 0 };
	int r = perf_mapfile_read(reader, mapfile, &rows);
	const char *name = core ? perf_mapfile_folder(&rows, core->midr) : NULL;

	if (r < 0)
		return r;
	if (!core)
		return IMPORT_NEEDS_CORE;
	if (!core->midr)
		return reader_fail(reader,
				   "holds the tables of many cores, and this one has no MIDR to choose by. "
				   "Name one core's folder, or give pmuctl --cpu.");
	if (!name)
		return reader_fail(reader, "the mapfile has no row for MIDR 0x%08x. Name one core's folder.",
				   core->midr);
	if (!folder_has(top, name, S_IFDIR))
		return reader_fail(reader,
				   "the mapfile gives %s for MIDR 0x%08x, but that folder is missing. "
				   "Copy it from Linux's tools/perf/pmu-events/arch/arm64.",
				   name, core->midr);

	CLEANUP(freep) char *folder = xasprintf("%s/%s", top, name);

	perf_mapfile_match(&rows, name, reader->table);
	return read_leaf(reader, folder);
}

int read_perf_mapfile(struct reader *reader, const char *text, const struct core_identity *core)
{
	CLEANUP(freep) char *top = folder_of(reader->path);

	return read_tree(reader, top, text, core);
}

static int load_tree(struct reader *reader, const char *mapfile, const struct core_identity *core)
{
	CLEANUP(freep) char *top = folder_of(mapfile);
	CLEANUP(buf_release) struct buf text = { 0 };
	int r = file_read_text(mapfile, TABLE_MAX_FILE_SIZE, &text, reader->error);

	return r < 0 ? r : read_tree(reader, top, buf_text(&text), core);
}

int read_perf_folder(struct reader *reader, const struct core_identity *core)
{
	static const char *const ways_down[] = { "", "/arm64", "/arch/arm64", "/pmu-events/arch/arm64",
						 "/tools/perf/pmu-events/arch/arm64" };

	if (file_is(reader->path, S_IFREG))
		return load_tree(reader, reader->path, core);
	for (size_t i = 0; i < ARRAY_SIZE(ways_down); i++) {
		CLEANUP(freep) char *top = xasprintf("%s%s", reader->path, ways_down[i]);
		CLEANUP(freep) char *mapfile = xasprintf("%s/mapfile.csv", top);

		if (folder_has(top, "mapfile.csv", S_IFREG))
			return load_tree(reader, mapfile, core);
	}
	return read_leaf(reader, reader->path);
}
