#include "pmuctl/editor/draft.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "config/layers.h"
#include "formats/import/import.h"
#include "table/builtin.h"
#include "table/cores.h"
#include "table/write.h"

void draft_release(struct draft *draft)
{
	free(draft->path);
	document_release(&draft->document);
	table_free(draft->resolved);
	findings_release(&draft->findings);
}

/* The table is checked for the draft's core, whichever cores it is for. */
static struct table *resolve(const struct draft *draft, const struct table *table, struct findings *findings)
{
	CLEANUP(table_freep) struct table *unbound = table_copy(table);

	unbound->n_matches = 0;

	CLEANUP(config_freep)
	struct config *config = config_of_tables(NULL, (const struct table *[]){ unbound }, 1);

	return layers_resolve(config, &draft->core, RESOLVE_FOR_VERIFY, findings);
}

static void refresh(struct draft *draft)
{
	findings_release(&draft->findings);
	table_free(draft->resolved);
	draft->resolved = resolve(draft, draft_table(draft), &draft->findings);
}

int draft_commit(struct draft *draft, struct table *changed, struct error *error)
{
	CLEANUP(findings_release) struct findings findings = { 0 };

	table_free(resolve(draft, changed, &findings));
	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.items[i];
		bool was_faulty = false;

		/* A message may change, as the nearest name does. */
		for (size_t j = 0; j < draft->findings.count; j++)
			was_faulty |= draft->findings.items[j].is_error == finding->is_error &&
				      text_equal(draft->findings.items[j].place, finding->place);
		if (!was_faulty && finding->is_error) {
			table_free(changed);
			return error_set(error, -EINVAL, "%s", finding->text);
		}
		if (!was_faulty)
			log_warn("%s", finding->text);
	}
	table_free(draft->document.tables[draft->position]);
	draft->document.tables[draft->position] = changed;
	draft->is_unsaved = true;
	refresh(draft);
	return 0;
}

static void adopt_core(struct draft *draft, uint32_t midr)
{
	if (midr && !draft->core_is_given)
		draft->core = (struct core_identity){ .midr = midr };
}

static int flatten(struct draft *draft, const struct strings *paths, struct table **table,
		   struct error *error)
{
	CLEANUP(config_freep) struct config *config = NULL;
	CLEANUP(strings_release) struct strings warnings = { 0 };
	int r = config_load(paths, &config, &warnings, error);

	if (r < 0)
		return r;
	for (size_t i = 0; i < warnings.count; i++)
		log_warn("%s", warnings.items[i]);
	adopt_core(draft, config_first_midr(config));

	const struct layer *only = config->n_layers == 1 && !config->layers->imported ? config->layers : NULL;

	if (only) {
		*table = table_copy(only->table);
		return 0;
	}

	bool is_foreign = true;

	for (size_t i = 0; i < config->n_layers; i++)
		is_foreign &= config->layers[i].imported;
	/* The built-in table stays below it, and is not copied into it. */
	if (is_foreign)
		config_take_as_written(config);
	r = config_table_for_core(config, &draft->core, table, error);
	if (r < 0)
		return r;
	(*table)->imported = is_foreign;
	if (!config_first_midr(config))
		(*table)->n_matches = 0;
	return 0;
}

static int starting_table(struct draft *draft, const struct strings *sources, struct table **table,
			  struct error *error)
{
	CLEANUP(table_freep) struct table *builtin = NULL;
	const char *name = sources->count == 1 ? sources->items[0] : "";
	struct stat status;

	if (text_equal(name, "nothing")) {
		*table = table_new();
		return 0;
	}
	if (text_equal(name, EXTENDS_AUTO) || table_builtin(name, &builtin, error) == 0) {
		*table = table_new();
		(*table)->extends = text_lower(xstrdup(name));
		adopt_core(draft, builtin_first_midr(name));
		return 0;
	}
	if (*name && !strpbrk(name, "/.") && stat(name, &status) < 0)
		return -ENOENT; /* table_builtin() has named the nearest */
	return flatten(draft, sources, table, error);
}

int draft_start(struct draft *draft, const struct strings *sources, struct error *error)
{
	struct table *table = NULL;
	int r = starting_table(draft, sources, &table, error);

	if (r < 0)
		return r;
	if (draft->document.count == 0)
		*ARRAY_APPEND(draft->document.tables, draft->document.count) = NULL;
	table_free(draft->document.tables[draft->position]);
	draft->document.tables[draft->position] = table;
	draft->is_unsaved = true;
	refresh(draft);
	return 0;
}

static int choose_table(struct draft *draft, struct error *error)
{
	const struct document *document = &draft->document;

	if (document->count == 0)
		return error_set(error, -EINVAL, "%s holds no table; make one with 'pmuctl config new'",
				 draft->path);
	for (draft->position = 0; draft->position < document->count; draft->position++)
		if (!draft_table(draft)->n_matches ||
		    table_matches(draft_table(draft), core_midr(&draft->core)))
			return 0;
	draft->position = 0;
	if (draft->core_is_given)
		return error_set(
			error, -EINVAL,
			"%s has no table for that core; leave --cpu out, or name one that it matches",
			draft->path);
	adopt_core(draft, match_first_midr(draft_table(draft)->matches));
	return 0;
}

int draft_open(struct draft *draft, const char *path, struct error *error)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(table_freep) struct table *foreign = NULL;
	struct stat status;
	bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	int r = is_folder ? 0 : file_read(path, TABLE_MAX_FILE_SIZE, &bytes, error);

	if (r < 0)
		return r;
	/* We write only our own format, so somebody else's file is a starting point and is never replaced. */
	if (layer_import(path, is_folder ? NULL : &bytes, NULL, &foreign, &findings) != IMPORT_NOT_FOREIGN)
		return draft_start(draft, &(struct strings){ (char *[]){ (char *)path }, 1 }, error);

	/* A bad formula can be mended here; what the reader skips would be lost. */
	r = file_decode_text(path, &bytes, error);
	if (r < 0)
		return r;
	document_read(path, &bytes, &draft->document, &findings);
	draft->path = xstrdup(path);
	draft->owns_path = true;
	r = findings_to_error(&findings, error);
	if (r == 0)
		r = choose_table(draft, error);
	if (r < 0)
		return r;
	if (draft_table(draft)->extends && !draft_table(draft)->n_matches)
		adopt_core(draft, builtin_first_midr(draft_table(draft)->extends));
	refresh(draft);
	return 0;
}

struct table *draft_catalog(const struct draft *draft)
{
	struct table *catalog = builtin_for_core(&draft->core);

	table_overlay(catalog, draft->resolved);
	return catalog;
}

void draft_write(const struct draft *draft, struct buf *out)
{
	tables_write((const struct table *const *)draft->document.tables, draft->document.count, out);
}

int draft_save(struct draft *draft, const char *path, struct error *error)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(document_release) struct document read_back = { 0 };
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(freep) char *target = xstrdup(path ? path : draft->path);
	struct stat status;

	if (!target)
		return error_set(error, -EINVAL,
				 "this config has no file yet; name one, as in 'save my.json'");
	if (!(draft->owns_path && text_equal(target, draft->path)) && stat(target, &status) == 0 &&
	    S_ISREG(status.st_mode))
		return error_set(error, -EEXIST, "%s exists already; choose another name", target);
	draft_write(draft, &text);
	document_read(target, &text, &read_back, &findings);

	int r = findings_to_error(draft->findings.n_errors ? &draft->findings : &findings, error);

	if (r < 0) {
		error_prefix(error, "not saved");
		return r;
	}
	r = file_update(target, text.data, text.length, error);
	if (r < 0)
		return r;
	free(draft->path);
	draft->path = TAKE_PTR(target);
	draft->owns_path = true;
	draft->is_unsaved = false;
	return 0;
}
