#include "pmuctl/runs/load.h"

#include <unistd.h>

#include "analysis/evaluate.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "run/inputs.h"
#include "run/recording.h"

enum { LARGEST_JSON = 256 << 20 };

void load_options_release(struct load_options *options)
{
	table_options_release(&options->tables);
}

static int open_stream(const char *path, FILE **stream, struct error *error)
{
	int fd = file_open(path);

	*stream = fd < 0 ? NULL : fdopen(fd, "r");
	return *stream ? 0
		       : error_set(error, negative_errno(),
				   "%s: cannot be read: %s. Check the path and its permissions.", path,
				   strerror(errno));
}

static int in_file(const char *path, int r, struct error *error)
{
	if (r < 0)
		error_prefix(error, "%s", path);
	return r;
}

static int read_aperf(struct run *run, const char *data, struct error *error)
{
	CLEANUP(freep) char *path = xasprintf("%s/pmu_config.json", run->name);
	CLEANUP(fclosep) FILE *stream = NULL;
	json_auto_t *config = json_load_file(path, 0, NULL);

	return open_stream(data, &stream, error)
		       ?: in_file(run->name, run_take_aperf(run, stream, config, error), error);
}

static int read_counts(struct run *run, struct lines *lines, const struct load_options *options,
		       struct error *error)
{
	CLEANUP(counts_freep) struct counts *counts = NULL;
	CLEANUP(table_options_release) struct table_options tables = { .cpu = options->tables.cpu };
	int r = counts_read(lines, &counts, &run->notes, error);

	if (r < 0)
		return r;
	table_options_add_paths(&tables, options->tables.paths.items, options->tables.paths.count);
	if (table_options_load(&tables) != EXIT_SUCCESS)
		return error_set(error, -EINVAL, "%s cannot be read without a table.", run->name);

	CLEANUP(scope_release) struct scope scope = scope_for_counts(tables.table, &tables.core, counts);
	CLEANUP(freep) char *core = core_name(&tables.core);

	run_set_fact(run, "core", tables.cpu ? core : NULL);
	run_take_counts(run, counts, &scope);
	return 0;
}

/* A JSON document is read whole. Anything else may be of any size. */
static int read_text(struct run *run, bool may_be_json, const struct load_options *options,
		     struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(lines_release) struct lines lines = { 0 };
	bool is_read = may_be_json && file_read_text(run->name, LARGEST_JSON, &text, NULL) == 0;
	json_auto_t *root = is_read ? json_loads(buf_text(&text), 0, NULL) : NULL;

	if (is_stat_result(root))
		return run_take_stat(run, root, error);
	if (is_read)
		lines_open_memory(&lines, run->name, buf_text(&text), text.length);
	return (is_read ? 0 : lines_open(&lines, run->name, error))
		       ?: read_counts(run, &lines, options, error);
}

static int read_file(struct run *run, const struct load_options *options, struct error *error)
{
	CLEANUP(fclosep) FILE *stream = NULL;
	char start[16] = "";
	int r = open_stream(run->name, &stream, error);

	if (r < 0)
		return r;

	/* A pipe cannot be read twice, and is taken for text. */
	ssize_t size = pread(fileno(stream), start, sizeof(start), 0);

	if (size > 0 && recording_has_magic(start, (size_t)size))
		return in_file(run->name, recording_read(stream, run, error), error);
	if (text_after(start, "\x1f\x8b"))
		return error_set(
			error, -EINVAL,
			"%s: is compressed with gzip. If it is an APerf run, unpack it and name its folder.",
			run->name);
	return read_text(run, size < 0 || memchr(start, '{', (size_t)size), options, error);
}

static int read_run(struct run *run, const struct load_options *options, bool is_top, struct error *error);

static int read_folder(struct run *run, const struct load_options *options, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	int r = host_list(&names, run->name, ".");

	if (r < 0 || names.count == 0)
		return error_set(error, r ?: -ENOENT, "%s: %s. Name a folder of runs.", run->name,
				 r ? strerror(-r) : "is empty");
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(freep) char *path = xasprintf("%s/%s", run->name, names.items[i]);
		CLEANUP(run_freep) struct run *repeat = run_new(path, &run->choice);

		if ((r = read_run(repeat, options, false, error)) < 0)
			return r;
		if (i > 0 && !(text_equal(run_fact(run, "core"), run_fact(repeat, "core")) &&
			       text_equal(run_fact(run, "counts"), run_fact(repeat, "counts")) &&
			       text_equal(run_fact(run, "modes"), run_fact(repeat, "modes"))))
			return error_set(error, -EINVAL,
					 "%s: is of another core, kind or mode (such as :u) than the runs "
					 "before it. Give each "
					 "a folder of its own.",
					 path);
		run_add_repeats(run, repeat);
	}
	return 0;
}

static int check_run(const struct run *run, struct error *error)
{
	if (run->is_too_large)
		return error_set(
			error, -EFBIG,
			"%s: has more than %d metrics or %d values. Choose a part with --from and --to.",
			run->name, RUN_MOST_MEASURES, RUN_MOST_CELLS);
	if (run->n_rows == 0)
		return error_set(error, -ENODATA, "%s: has no interval%s.", run->name,
				 run->choice.from || run->choice.to
					 ? " between --from and --to, which count from its start"
					 : ". Record for longer");
	if (run->choice.cgroup && !(run->n_measures && text_equal(run_fact(run, "counts"), "a cgroup")))
		return error_set(error, -ENODATA,
				 "%s: has no cgroup %s. 'pmuctl report --json' lists those of a recording.",
				 run->name, run->choice.cgroup);
	return run->n_measures ? 0
			       : error_set(error, -ENODATA,
					   "%s: has no counts. Run 'pmuctl doctor' on the host that made it.",
					   run->name);
}

static int read_run(struct run *run, const struct load_options *options, bool is_top, struct error *error)
{
	bool is_folder = file_is(run->name, S_IFDIR);
	CLEANUP(freep) char *aperf = is_folder ? aperf_find_data(run->name) : NULL;
	int r = aperf                 ? read_aperf(run, aperf, error)
		: is_folder && is_top ? read_folder(run, options, error)
				      : read_file(run, options, error);

	if (r == 0 && !is_folder && run->has_repeats && (run->choice.from || run->choice.to))
		return error_set(error, -EINVAL,
				 "%s: has only whole runs, so --from and --to cannot apply. Leave them out.",
				 run->name);
	return r ?: check_run(run, error);
}

struct run *load_run(const char *path, const struct load_options *options)
{
	const struct run_choice choice = { ns_to_seconds(options->from_ns), ns_to_seconds(options->to_ns),
					   options->cgroup };
	CLEANUP(run_freep) struct run *run = run_new(path, &choice);
	struct error error;

	if (read_run(run, options, true, &error) == 0)
		return TAKE_PTR(run);
	log_error("%s", error.message);
	return NULL;
}
