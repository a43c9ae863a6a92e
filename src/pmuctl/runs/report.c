#include "run/report.h"

#include "base/file.h"
#include "base/json.h"
#include "pmuctl/command.h"
#include "pmuctl/runs/load.h"

enum { MOST_RUNS = 8 }; /* the page has so many colours */

struct runs {
	struct run *items[MOST_RUNS];
	size_t count;
};

static void runs_release(struct runs *runs)
{
	for (size_t i = 0; i < runs->count; i++)
		run_free(runs->items[i]);
}

static int write_report(const struct runs *runs, const char *path, bool as_json, struct error *error)
{
	CLEANUP(outfile_release) struct outfile file = { 0 };
	json_auto_t *report = runs_report(runs->items, runs->count);
	int r = outfile_open(&file, path, error);

	if (r < 0)
		return r;
	(as_json ? json_print : report_write_page)(report, file.stream);
	return outfile_commit(&file, error);
}

static int run_report(int argc, char **argv)
{
	CLEANUP(load_options_release) struct load_options options = { 0 };
	CLEANUP(runs_release) struct runs runs = { 0 };
	const char *output = NULL;
	bool json = false;
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &output, "FILE",
		  "Where to write the page (default report.html), or the JSON (default standard output)." },
		LOAD_FLAGS(&options),
		{ "json", 0, FLAG_SWITCH, &json, NULL, "Give the page's findings and numbers as JSON." },
	};
	const struct usage usage = { "pmuctl report", "[FLAGS] RUN...",
				     "Writes one HTML page that needs no network: the findings, then each "
				     "metric over time, the CPUs and the "
				     "cgroups. A RUN is anything that 'pmuctl compare' takes. Later runs are "
				     "compared with the first.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count < 1 || operands.count > MOST_RUNS || operands.command)
		return usage_error(&usage, "give from 1 to %d runs", MOST_RUNS);
	for (; runs.count < operands.count; runs.count++)
		if (!(runs.items[runs.count] = load_run(operands.items[runs.count], &options)))
			return EXIT_FAILURE;
	if (write_report(&runs, output ?: json ? "-" : "report.html", json, &error) < 0)
		return command_fail(&error);
	if (!output && !json)
		log_info("wrote report.html");
	return EXIT_SUCCESS;
}

COMMAND("report", "Write a page about one run, or several.", run_report)
