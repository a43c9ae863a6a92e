#include "base/log.h"
#include "base/mem.h"
#include "pmuctl/command.h"
#include "pmuctl/table_options.h"
#include "pmuctl/table_report.h"
#include "table/cores.h"

/* Of errors, and of warnings, for each file. */
enum { MOST_SHOWN = 50 };

static bool is_at_same_place(const struct finding *a, const struct finding *b)
{
	return text_equal(a->path, b->path) && a->line == b->line && text_equal(a->place, b->place);
}

static void add_copy(struct findings *findings, const struct finding *finding)
{
	findings_add(findings, finding->is_error, finding->path, finding->line, finding->place,
		     finding->message);
}

/*
 * The files may be the layers of one config, or have nothing to do with each other. So a fault of one file
 * stands only if it is still there when that file lies on top of the others.
 */
static void verify_among(const struct strings *paths, size_t position, const struct core_identity *core,
			 struct findings *findings)
{
	CLEANUP(findings_release) struct findings alone = { 0 };
	CLEANUP(findings_release) struct findings together = { 0 };
	CLEANUP(strings_release) struct strings stack = { 0 };
	const struct strings one = { &paths->items[position], 1 };

	config_verify(&one, core, &alone);
	for (size_t i = 0; i < paths->count; i++)
		if (i != position)
			strings_add(&stack, paths->items[i]);
	strings_add(&stack, paths->items[position]);
	if (stack.count > 1 && alone.count > 0)
		config_verify(&stack, core, &together);
	for (size_t i = 0; i < alone.count; i++) {
		const struct finding *finding = &alone.items[i];
		bool stands =
			stack.count == 1 || !finding->path || json_object_get(together.seen, finding->text);
		bool is_reworded = false;

		for (size_t j = 0; !stands && j < together.count; j++) {
			if (!is_at_same_place(finding, &together.items[j]))
				continue;
			is_reworded = true;
			if (finding->is_error)
				add_copy(findings, &together.items[j]);
		}
		if (stands || (is_reworded && !finding->is_error))
			add_copy(findings, finding);
	}
}

static int compare_lines(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;

	return left->line != right->line ? (left->line < right->line ? -1 : 1)
					 : strcmp(left->text, right->text);
}

static json_t *printable_string(const char *text)
{
	CLEANUP(buf_release) struct buf printable = { 0 };

	text_add_printable(&printable, text);
	return json_string(buf_text(&printable));
}

static void add_findings(json_t *json, const char *path, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		json_array_append_new(json_object_get(json, finding->is_error ? "errors" : "warnings"),
				      json_pack("{s:o, s:o*, s:o, s:o}", "file", printable_string(path),
						"line", finding->line ? json_integer(finding->line) : NULL,
						"place", printable_string(finding->place), "message",
						printable_string(finding->message)));
	}
}

static void print_findings(const char *path, const struct findings *findings)
{
	size_t warnings = findings->count - findings->n_errors;
	size_t shown[2] = { 0 }, hidden = 0;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (shown[finding->is_error]++ < MOST_SHOWN)
			log_message(finding->is_error ? LOG_LEVEL_ERROR : LOG_LEVEL_WARN, "%s",
				    finding->text);
		else
			hidden++;
	}
	if (hidden)
		log_info("%s: %zu more are not shown; --json lists them all", path, hidden);
	if (findings->n_errors)
		report_line("%s: %zu error%s", path, findings->n_errors, plural_s(findings->n_errors));
	else if (warnings)
		report_line("%s: OK, with %zu warning%s", path, warnings, plural_s(warnings));
	else
		report_line("%s: OK", path);
	fflush(stdout);
}

static int verify_all(const struct strings *paths, const struct core_identity *cores, size_t n_cores,
		      bool as_json)
{
	json_t *json = as_json ? json_pack("{s:b, s:[], s:[]}", "ok", true, "errors", "warnings") : NULL;
	bool ok = true;

	for (size_t i = 0; i < paths->count; i++) {
		CLEANUP(findings_release) struct findings findings = { 0 };

		if (n_cores == 0)
			verify_among(paths, i, NULL, &findings);
		for (size_t j = 0; j < n_cores; j++)
			verify_among(paths, i, &cores[j], &findings);
		if (findings.count)
			qsort(findings.items, findings.count, sizeof(*findings.items), compare_lines);
		ok &= findings.n_errors == 0;
		if (json)
			add_findings(json, paths->items[i], &findings);
		else
			print_findings(paths->items[i], &findings);
	}
	if (json)
		json_object_set_new(json, "ok", json_boolean(ok));
	report_finish(json);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_config_verify(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options options = { 0 };
	CLEANUP(strings_release) struct strings cpus = { 0 };
	bool as_json = false;
	const struct flag flags[] = {
		{ "cpu", 0, FLAG_LIST, &cpus, "NAME|MIDR",
		  "A core to check for; may be repeated (default: each that a file names, or else a plain "
		  "ARMv8 core)." },
		PMU_CONFIG_FLAG(&options),
		{ "json", 0, FLAG_SWITCH, &as_json, NULL, "Print JSON." },
	};
	const struct usage usage = { "pmuctl config verify", "[FLAGS] FILE...",
				     "Checks tables of any format without touching a PMU, and reports every "
				     "fault with its place. A file may use\n"
				     "names that another of the files defines. The exit status is 1 after an "
				     "error, and 0 after warnings alone.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	table_options_add_paths(&options, operands.items, operands.count);
	if (options.paths.count == 0)
		return usage_error(&usage, "name at least one file");

	CLEANUP(freep) struct core_identity *cores = xcalloc(cpus.count + 1, sizeof(*cores));

	for (size_t i = 0; i < cpus.count; i++)
		if (core_parse(cpus.items[i], &cores[i], &error) < 0)
			return usage_error(&usage, "--cpu: %s", error.message);
	return verify_all(&options.paths, cores, cpus.count, as_json);
}

COMMAND("config verify", "Check configs, and report every fault.", run_config_verify)
