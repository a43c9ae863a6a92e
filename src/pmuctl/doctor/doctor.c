#include "base/log.h"
#include "base/mem.h"
#include "base/outage.h"
#include "base/parse.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "pmuctl/doctor/checkup.h"
#include "pmuctl/doctor/compare.h"
#include "pmuctl/table_options.h"

#define SHORTEST_DURATION_NS (100 * NS_PER_MS)
#define LONGEST_DURATION_NS (60 * NS_PER_SECOND)

static int examine(const struct host *host, const struct table_options *tables, bool as_json,
		   struct error *error)
{
	WATCH_FOR_OUTAGE(outage);
	json_auto_t *findings = json_array();
	struct checkup checkup = { .host = host,
				   .topology = tables->topology,
				   .config = tables->config,
				   .choice = &tables->choice,
				   .findings = findings };

	check_machine(&checkup);
	check_pmus(&checkup);

	int r = check_cores(&checkup, error);

	check_isolation(&checkup);
	check_features(&checkup);
	r = outage_or(&outage, r, error);
	if (r < 0)
		return r;
	checkup_print(&checkup, as_json);
	return checkup.counts_hardware ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_doctor(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options tables = { 0 };
	struct host host = HOST_INIT;
	struct comparison comparison = { .host = &host,
					 .tables = &tables,
					 .perf = "perf",
					 .runtime_directory = SHARING_DEFAULT_DIRECTORY,
					 .duration_ns = NS_PER_SECOND };
	bool compares = false, as_json = false;
	const struct flag flags[] = {
		PMU_CONFIG_FLAG(&tables),
		METRIC_FLAGS(&tables),
		{ "compare-with-perf", 0, FLAG_SWITCH, &compares, NULL,
		  "Instead, count a steady load with the daemon's sampler and with perf stat, and compare. "
		  "It needs root, pauses the daemon, and exits with 1 unless they agree." },
		{ "perf", 0, FLAG_TEXT, &comparison.perf, "PROGRAM",
		  "The perf to compare with (default perf)." },
		{ "duration", 'd', FLAG_SECONDS, &comparison.duration_ns, "TIME",
		  "How long the comparison counts each group (default 1s)." },
		{ "json", 0, FLAG_SWITCH, &as_json, NULL, "Print JSON." },
		HOST_FLAGS(&host),
		SHARING_FLAG(&comparison.runtime_directory),
	};
	const struct usage usage = {
		"pmuctl doctor", "[FLAGS]",
		"Checks what this host can count, makes a short measurement, and prints the fix for\n"
		"each finding. It exits with 1 only if hardware events cannot be counted.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count || operands.command)
		return usage_error(&usage, "it takes flags only; name a table with --pmu-config");
	if (comparison.duration_ns < SHORTEST_DURATION_NS || comparison.duration_ns > LONGEST_DURATION_NS)
		return usage_error(&usage, "--duration takes a time from 100ms to 1m");
	if (table_options_load_config(&tables) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	status = topology_load(&host, &tables.topology, &error);
	if (status == 0)
		status = compares ? compare_with_perf(&comparison, as_json, &error)
				  : examine(&host, &tables, as_json, &error);
	if (status < 0)
		log_error("%s", error.message);
	return status < 0 ? EXIT_FAILURE : status;
}

COMMAND("doctor", "Check this host, and print the fix for each finding.", run_doctor)
