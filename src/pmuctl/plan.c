#include "plan/plan.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "pmuctl/command.h"
#include "pmuctl/table_options.h"
#include "pmuctl/table_report.h"
#include "pmuctl/uncore_report.h"

static int print_plan(struct table_options *options, unsigned counters, bool as_json)
{
	CLEANUP(selection_freep) struct selection *selection = NULL;
	struct error error;
	int status = table_options_load(options);

	if (status == EXIT_SUCCESS)
		status = table_options_select(options, &selection);
	if (status != EXIT_SUCCESS)
		return status;

	json_t *json = report_start(as_json, options->table, &options->core);

	if (report_plan(options->table, &options->core, selection, counters, json, &error) < 0) {
		json_decref(json);
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	report_finish(json);
	return EXIT_SUCCESS;
}

static int print_uncore_plan(struct table_options *options, const char *pmu, unsigned counters, bool as_json)
{
	CLEANUP(uncore_choice_release) struct uncore_choice choice = { 0 };
	int status = uncore_choose(options, pmu, &choice);

	if (status != EXIT_SUCCESS)
		return status;

	json_t *json = uncore_report_start(as_json, &choice);

	report_plan(choice.table, NULL, choice.selection, counters, json, NULL);
	report_finish(json);
	return EXIT_SUCCESS;
}

static int run_plan(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options options = { .host = HOST_INIT };
	const char *counters_text = NULL, *pmu = NULL;
	bool as_json = false;
	const struct flag flags[] = {
		{ "counters", 0, FLAG_TEXT, &counters_text, "N",
		  "The usable counters, the cycle counter included (default: the core's usual number, less "
		  "the spare one; 4 with --pmu)." },
		CPU_FLAG(&options),
		PMU_FLAG(&pmu),
		PMU_CONFIG_FLAG(&options),
		METRIC_FLAGS(&options),
		HOST_FLAGS(&options.host),
		{ "json", 0, FLAG_SWITCH, &as_json, NULL, "Print JSON." },
	};
	const struct usage usage = { "pmuctl plan", "[FLAGS] [TABLE...]",
				     "Shows the groups in which the daemon would count on a core or a system "
				     "PMU, and the number of series. It opens no event.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	uint64_t counters = 0;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (counters_text &&
	    (!parse_u64(counters_text, &counters) || counters < 1 || counters > PLAN_MAX_GROUP_SIZE))
		return usage_error(&usage, "--counters takes a number from 1 to %d, not '%s'",
				   PLAN_MAX_GROUP_SIZE, counters_text);
	table_options_add_paths(&options, operands.items, operands.count);
	if (pmu)
		return print_uncore_plan(&options, pmu, (unsigned)counters, as_json);
	return print_plan(&options, (unsigned)counters, as_json);
}

COMMAND("plan", "Show the groups and the series that a table would give.", run_plan)
