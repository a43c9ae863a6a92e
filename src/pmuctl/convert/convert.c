#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "formats/export/export.h"
#include "formats/import/kpep.h"
#include "pmuctl/command.h"
#include "pmuctl/convert/guide.h"
#include "pmuctl/convert/inputs.h"
#include "table/write.h"

enum target { TO_NOTHING = -1, TO_OWN, TO_PERF_JSON, TO_PERF_PATCH, TO_DRIVER };

struct conversion {
	struct table_options options;
	int target;
	const char *output, *prefix, *guide, *perf_path;
	struct document tables;
	struct strings warnings;
};

/* For every command of pmuctl. */
__attribute__((constructor)) static void install_plist_reader(void)
{
	import_set_plist_reader(kpep_read);
}

static void conversion_release(struct conversion *conversion)
{
	table_options_release(&conversion->options);
	document_release(&conversion->tables);
	strings_release(&conversion->warnings);
}

static int apply_guide(struct conversion *conversion, struct error *error)
{
	CLEANUP(table_freep) struct table *guide = NULL;
	int r = guide_load(conversion->guide, &guide, error);
	size_t described = 0;

	if (r < 0)
		return r;
	for (size_t i = 0; i < conversion->tables.count; i++) {
		for (size_t k = 0; k < guide->n_events; k++) {
			struct event *event =
				table_find_event(conversion->tables.tables[i], guide->events[k].name);

			if (!event)
				continue;
			free(event->help);
			event->help = xstrdup(guide->events[k].help);
			described++;
		}
	}
	if (!described)
		strings_addf(&conversion->warnings,
			     "%s describes none of these events under the headings Event Name and Brief "
			     "Description.",
			     conversion->guide);
	return 0;
}

/* Each table needs a folder of its own; for a patch, the mapfile's rows too. */
static int check_places(const struct conversion *conversion, struct error *error)
{
	CLEANUP(strings_release) struct strings folders = { 0 };

	for (size_t i = 0; i < conversion->tables.count; i++) {
		const struct table *table = conversion->tables.tables[i];
		CLEANUP(freep) char *folder = export_perf_folder(table);

		if (conversion->target == TO_PERF_PATCH && !table->n_matches)
			return error_set(error, -EINVAL,
					 "the table %s names no core that we know, and the mapfile needs "
					 "one. Give --cpu MIDR.",
					 table->name ?: "given");
		if (strings_contain(&folders, folder))
			return error_set(error, -EINVAL,
					 "two tables would both go to %s. Convert them one at a time.",
					 folder);
		strings_add(&folders, folder);
	}
	return 0;
}

static int write_below(const char *top, const char *name, const struct buf *text, struct error *error)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", top, name);

	for (char *slash = path + strlen(top); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) < 0 && errno != EEXIST)
			return error_set(error, negative_errno(),
					 "%s: cannot be made: %m. Check the folder above, its permissions "
					 "and its free space.",
					 path);
		*slash = '/';
	}
	return file_write(path, buf_text(text), text->length, error);
}

/* The rows of a mapfile that is there are kept, so the folder may be Linux's own arch/arm64. */
static int write_perf_tree(struct conversion *conversion, struct error *error)
{
	CLEANUP(freep) char *path = xasprintf("%s/mapfile.csv", conversion->output);
	CLEANUP(buf_release) struct buf mapfile = { 0 };
	int r = file_read_text(path, TABLE_MAX_FILE_SIZE, &mapfile, error);

	if (r == -ENOENT)
		buf_add_text(&mapfile, "# MIDR,version,folder,type\n");
	else if (r < 0)
		return r;
	if (mapfile.length && mapfile.data[mapfile.length - 1] != '\n')
		buf_add_char(&mapfile, '\n');
	for (size_t i = 0; i < conversion->tables.count; i++) {
		const struct table *table = conversion->tables.tables[i];
		CLEANUP(freep) char *folder = export_perf_folder(table);
		CLEANUP(freep) char *name = xasprintf("%s/" PERF_EVENTS_FILE, folder);
		CLEANUP(buf_release) struct buf text = { 0 };

		export_perf_rows(table, &text);
		if (!strstr(buf_text(&mapfile), buf_text(&text)))
			buf_add_text(&mapfile, buf_text(&text));
		buf_clear(&text);
		export_perf_json(table, &text, &conversion->warnings);
		r = write_below(conversion->output, name, &text, error);
		if (r < 0)
			return r;
	}
	return file_update(path, buf_text(&mapfile), mapfile.length, error);
}

static bool wants_tree(const struct conversion *conversion)
{
	const char *output = conversion->output;
	struct stat status;

	return conversion->target == TO_PERF_JSON && !text_equal(output, "-") &&
	       (conversion->tables.count > 1 || output[strlen(output) - 1] == '/' ||
		(stat(output, &status) == 0 && S_ISDIR(status.st_mode)));
}

static int write_output(struct conversion *conversion, struct error *error)
{
	const struct table *const *tables = (const struct table *const *)conversion->tables.tables;
	size_t count = conversion->tables.count;
	CLEANUP(buf_release) struct buf out = { 0 };
	int r = conversion->guide ? apply_guide(conversion, error) : 0;

	if (r == 0 && conversion->target != TO_OWN)
		r = check_places(conversion, error);
	if (r < 0)
		return r;
	if (wants_tree(conversion))
		return write_perf_tree(conversion, error);
	if (conversion->target == TO_OWN)
		tables_write(tables, count, &out);
	else if (conversion->target == TO_PERF_JSON)
		export_perf_json(tables[0], &out, &conversion->warnings);
	else if (conversion->target == TO_PERF_PATCH)
		export_perf_patch(tables, count, conversion->perf_path, &out, &conversion->warnings);
	else
		r = export_driver(tables[0], conversion->prefix, &out, error);
	return r < 0 ? r : file_write(conversion->output, buf_text(&out), out.length, error);
}

static int convert(struct conversion *conversion, const struct usage *usage)
{
	bool for_linux = conversion->target != TO_OWN;
	struct error error;

	if (for_linux)
		import_set_plist_reader(kpep_read_bare);

	conversion->options.as_written = true;

	int status = table_options_load(&conversion->options);

	if (status != EXIT_SUCCESS)
		return status;

	int r = convert_collect(&conversion->options, for_linux, &conversion->tables, &error);

	if (r == 0 && conversion->tables.count > 1 && conversion->target == TO_DRIVER)
		return usage_error(usage, "the driver's tables are for one chip: give one table");
	if (r == 0 && conversion->tables.count > 1 && conversion->target == TO_PERF_JSON &&
	    !wants_tree(conversion))
		return usage_error(usage, "tables for several cores make several files: give -o FOLDER");
	if (r < 0 || write_output(conversion, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < conversion->warnings.count; i++)
		log_warn("%s", conversion->warnings.items[i]);
	return EXIT_SUCCESS;
}

static bool is_identifier(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && *c != '_')
			return false;
	return isalpha((unsigned char)*text);
}

static int run_convert(int argc, char **argv)
{
	CLEANUP(conversion_release)
	struct conversion conversion = {
		.target = TO_NOTHING, .output = "-", .prefix = "m1", .perf_path = "tools/perf"
	};
	const struct flag flags[] = {
		{ "to", 0, FLAG_CHOICE, &conversion.target, "own|perf-json|perf-patch|driver",
		  "Our format; Linux perf's JSON; a patch that adds that to Linux; or the Apple driver's "
		  "event enum "
		  "and affinity table." },
		{ "output", 'o', FLAG_TEXT, &conversion.output, "PATH",
		  "The file to write (default: standard output). With perf-json it may be a folder, which "
		  "gets each "
		  "core's file and a mapfile." },
		{ "prefix", 0, FLAG_TEXT, &conversion.prefix, "NAME",
		  "Starts the driver's C names (default: m1)." },
		{ "guide", 0, FLAG_TEXT, &conversion.guide, "FILE.pdf",
		  "Take descriptions from the Apple Silicon CPU Optimization Guide. Needs pdftotext." },
		{ "perf-path", 0, FLAG_TEXT, &conversion.perf_path, "PATH",
		  "Where perf is in the tree to patch (default: tools/perf)." },
		CPU_FLAG(&conversion.options),
	};
	const struct usage usage = {
		"pmuctl convert", "[FLAGS] INPUT... --to FORMAT",
		"Converts event tables. An INPUT may be in this program's format, or in Arm's, Linux "
		"perf's,\n"
		"APerf's or Apple's. A later one overrides an earlier one, unless it is for other cores.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count == 0 || conversion.target == TO_NOTHING)
		return usage_error(&usage, "%s is missing", operands.count ? "--to" : "INPUT");
	if (!is_identifier(conversion.prefix))
		return usage_error(&usage, "--prefix must be a C identifier, such as m1");
	if (!*conversion.output)
		return usage_error(&usage, "-o is empty");
	table_options_add_paths(&conversion.options, operands.items, operands.count);
	return convert(&conversion, &usage);
}

COMMAND("convert", "Convert event tables between formats.", run_convert)
