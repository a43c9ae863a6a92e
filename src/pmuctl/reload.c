#include "host/reload.h"

#include <stdlib.h>

#include "base/flags.h"
#include "host/sharing.h"
#include "pmuctl/command.h"

static int run_reload(int argc, char **argv)
{
	const char *directory = SHARING_DEFAULT_DIRECTORY;
	const struct flag flags[] = { SHARING_FLAG(&directory) };
	const struct usage usage = { "pmuctl reload", "[FLAGS]",
				     "Makes the daemon read its configs again, as SIGHUP does, and waits. "
				     "The exit status is 1 if it\n"
				     "refuses them.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count || operands.command)
		return usage_error(&usage, "it takes no operands");
	return reload_request(directory, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

COMMAND("reload", "Make the daemon read its configs again, and say if it could.", run_reload)
