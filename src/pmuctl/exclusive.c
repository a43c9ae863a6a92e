#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "host/child.h"
#include "host/sharing.h"
#include "pmuctl/command.h"

static int run_alone(const char *directory, char *const *command)
{
	struct error error;
	CLEANUP(closep) int lock_fd = sharing_lock(directory, &error);
	CLEANUP(child_release) struct child child = { 0 };

	if (lock_fd < 0 || child_start(&child, command, &error) < 0 || child_run(&child, &error) < 0) {
		log_error("%s", error.message);
		return child.exit_status ? child.exit_status : EXIT_FAILURE;
	}
	return child_wait(&child);
}

static int run_exclusive(int argc, char **argv)
{
	const char *directory = SHARING_DEFAULT_DIRECTORY;
	const struct flag flags[] = { SHARING_FLAG(&directory) };
	const struct usage usage = {
		"pmuctl exclusive",
		"[FLAGS] -- COMMAND [ARGUMENT...]",
		"Runs COMMAND while pmu-exporter leaves the PMU alone, so that it can use every counter.\n"
		"COMMAND starts once the counters are free, and its exit status is passed on.\n"
		"Counting resumes when pmuctl ends, however it ends. It needs root.",
		flags,
		ARRAY_SIZE(flags),
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count || !operands.command || !operands.command[0])
		return usage_error(&usage,
				   "give the command after --, as in 'pmuctl exclusive -- perf stat ls'");
	return run_alone(directory, operands.command);
}

COMMAND("exclusive", "Run a command while the daemon leaves the PMU.", run_exclusive)
