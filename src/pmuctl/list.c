#include <inttypes.h>
#include <unistd.h>

#include "base/mem.h"
#include "pmuctl/command.h"
#include "pmuctl/table_options.h"
#include "pmuctl/table_report.h"
#include "pmuctl/uncore_report.h"
#include "table/builtin.h"
#include "table/cores.h"

static json_t *list_cpus(bool as_json)
{
	json_t *array = as_json ? json_array() : NULL;

	if (!as_json)
		report_line("%-24s  %-10s  %-16s  %s", "CORE", "MIDR", "TABLE", "ALSO KNOWN AS");
	for (size_t i = 0; i < n_known_cores; i++) {
		const struct known_core *known = &known_cores[i];
		struct core_identity core = { 0 };

		core_parse(known->name, &core, NULL);

		CLEANUP(freep) char *midr = xasprintf("0x%08" PRIx32, core.midr);
		const char *table = builtin_name_for_core(&core);

		if (as_json)
			json_array_append_new(array, json_pack("{s:s, s:s, s:s}", "name", known->name, "midr",
							       midr, "table", table));
		else
			report_line("%-24s  %-10s  %-16s  %s", known->name, midr, table, known->aliases);
	}
	return as_json ? json_pack("{s:o}", "cpus", array) : NULL;
}

static json_t *list_tables(bool as_json)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	json_t *array = as_json ? json_array() : NULL;

	table_builtin_names(false, &names);
	table_builtin_names(true, &names);
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(table_freep) struct table *table = NULL;

		if (table_builtin(names.items[i], &table, NULL) < 0)
			continue;
		if (as_json)
			json_array_append_new(
				array, json_pack("{s:s, s:s*}", "name", table->name, "help", table->help));
		else
			report_line("%-20s  %s", table->name, table->help ? table->help : "");
	}
	return as_json ? json_pack("{s:o}", "tables", array) : NULL;
}

static void list_sets(const struct table *table, json_t *json)
{
	CLEANUP(strings_release) struct strings sets = { 0 };

	if (json)
		json_object_set_new(json, "sets", json_array());
	selection_known_sets(table, &sets);
	for (size_t i = 0; i < sets.count; i++) {
		int count = 0;

		for (size_t j = 0; j < table->n_metrics; j++)
			count += metric_in_set(&table->metrics[j], sets.items[i]);
		if (json)
			json_array_append_new(
				json_object_get(json, "sets"),
				json_pack("{s:s, s:i}", "name", sets.items[i], "metrics", count));
		else
			report_line("%-24s  %d metric%s", sets.items[i], count, plural_s(count));
	}
}

/* `kind` NULL is events and metrics. */
static void report_table(const struct table *table, const struct table_options *options, const char *kind,
			 const char *search, json_t *json)
{
	CLEANUP(strings_release) struct strings sets = { 0 };

	for (size_t i = 0; i < options->choice.sets.count; i++)
		strings_split(&sets, options->choice.sets.items[i], ",");
	if (!kind || text_equal(kind, "events"))
		report_events(table, search, json);
	if (!kind && !json)
		putchar('\n');
	if (!kind || text_equal(kind, "metrics"))
		report_metrics(table, &sets, search, json);
	if (text_equal(kind, "sets"))
		list_sets(table, json);
	report_finish(json);
}

static int list_table(struct table_options *options, const char *kind, const char *search, bool as_json)
{
	CLEANUP(selection_freep) struct selection *selection = NULL;
	int status = table_options_load(options);

	if (status == EXIT_SUCCESS &&
	    options->choice.sets.count + options->choice.names.count) /* to refuse an unknown set */
		status = table_options_select(options, &selection);
	if (status == EXIT_SUCCESS)
		report_table(options->table, options, kind, search,
			     report_start(as_json, options->table, &options->core));
	return status;
}

static int list_uncore_table(struct table_options *options, const char *pmu, const char *kind,
			     const char *search, bool as_json)
{
	CLEANUP(uncore_choice_release) struct uncore_choice choice = { 0 };
	int status = uncore_choose(options, pmu, &choice);

	if (status == EXIT_SUCCESS)
		report_table(choice.table, options, kind, search, uncore_report_start(as_json, &choice));
	return status;
}

static int run_list(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options options = { .host = HOST_INIT };
	CLEANUP(strings_release) struct strings kinds = { 0 };
	const char *search = NULL, *pmu = NULL;
	bool as_json = false;
	const struct flag flags[] = {
		CPU_FLAG(&options),
		PMU_FLAG(&pmu),
		PMU_CONFIG_FLAG(&options),
		METRIC_FLAGS(&options),
		HOST_FLAGS(&options.host),
		{ "search", 's', FLAG_TEXT, &search, "WORDS",
		  "Only the events and metrics whose name, code, formula or description has all of them." },
		{ "json", 0, FLAG_SWITCH, &as_json, NULL, "Print JSON." },
	};
	const struct usage usage = {
		"pmuctl list", "[events|metrics|sets|cpus|pmus|tables] [FLAGS] [TABLE...]",
		"Lists what the table of a core holds: by default its events and its metrics. 'cpus' lists "
		"the cores\n"
		"that --cpu knows, 'pmus' this host's system PMUs, and 'tables' the built-in tables that a "
		"config\ncan extend.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	strings_split(&kinds, "events metrics sets cpus pmus tables", " ");

	const char *first = operands.items[0], *kind = strings_contain(&kinds, first) ? first : NULL;

	if (first && !kind && !strpbrk(first, "/.") && access(first, F_OK) != 0)
		return usage_error(&usage, "'%s' is neither a file nor a thing to list; the nearest is '%s'",
				   first, names_nearest(&kinds, first));
	if (text_equal(kind, "cpus") || text_equal(kind, "pmus") || text_equal(kind, "tables")) {
		if (operands.count > 1)
			return usage_error(&usage, "'%s' takes no table", kind);
		report_finish(text_equal(kind, "cpus")   ? list_cpus(as_json)
			      : text_equal(kind, "pmus") ? uncore_report_pmus(&options.host, as_json)
							 : list_tables(as_json));
		return EXIT_SUCCESS;
	}
	table_options_add_paths(&options, operands.items + !!kind, operands.count - !!kind);
	if (pmu)
		return list_uncore_table(&options, pmu, kind, search, as_json);
	return list_table(&options, kind, search, as_json);
}

COMMAND("list", "List a table's events and metrics, or the known cores.", run_list)
