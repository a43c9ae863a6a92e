#include <stdio.h>

#include "base/mem.h"
#include "pmuctl/command.h"
#include "pmuctl/table_options.h"
#include "table/write.h"

static int run_config_show(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options options = { 0 };
	CLEANUP(buf_release) struct buf text = { 0 };
	bool as_json = true;
	const struct flag flags[] = {
		CPU_FLAG(&options),
		PMU_CONFIG_FLAG(&options),
		{ "json", 0, FLAG_SWITCH, &as_json, NULL, "Changes nothing: the output is always JSON." },
	};
	const struct usage usage = { "pmuctl config show", "[FLAGS] [TABLE...]",
				     "Prints the whole table that a core would use, as the daemon's /config "
				     "does: the built-in one, as the\nfiles change or replace it. "
				     "--pmu-config can load the output.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	table_options_add_paths(&options, operands.items, operands.count);
	status = table_options_load(&options);
	if (status != EXIT_SUCCESS)
		return status;
	tables_write((const struct table *[]){ options.table }, 1, &text);
	fputs(buf_text(&text), stdout);
	return EXIT_SUCCESS;
}

COMMAND("config show", "Print the table that a core would use.", run_config_show)
