#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "pmuctl/command.h"

static struct command *commands; /* sorted by name */

void command_register(struct command *command)
{
	struct command **place = &commands;

	while (*place && strcmp((*place)->name, command->name) < 0)
		place = &(*place)->next;
	command->next = *place;
	*place = command;
}

static const struct command *find(const char *name)
{
	const struct command *command = commands;

	while (command && !text_equal(command->name, name))
		command = command->next;
	return command;
}

static bool any_starts_with(const char *prefix)
{
	for (const struct command *command = commands; command; command = command->next)
		if (text_after(command->name, prefix))
			return true;
	return false;
}

static void print_commands(FILE *stream, const char *prefix)
{
	fprintf(stream, "Usage: pmuctl COMMAND [FLAGS]\n\nCommands:\n");
	for (const struct command *command = commands; command; command = command->next)
		if (text_after(command->name, prefix))
			fprintf(stream, "  %-15s %s\n", command->name, command->summary);
	fprintf(stream, "\n'pmuctl COMMAND --help' describes one; 'pmuctl --version' gives the version.\n");
}

static int unknown_command(const char *name)
{
	const struct command *nearest = commands;

	for (const struct command *command = commands; command; command = command->next)
		if (text_distance(name, command->name) < text_distance(name, nearest->name))
			nearest = command;
	log_error("unknown command '%s'; the nearest is '%s'. See 'pmuctl --help'.", name,
		  nearest ? nearest->name : "");
	return EXIT_USAGE;
}

/* Handles a line that names no whole command, after the words in `prefix`. */
static int list_or_refuse(const char *prefix, const char *word)
{
	if (!word) {
		print_commands(stderr, prefix);
		return EXIT_USAGE;
	}
	if (text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "help")) {
		print_commands(stdout, prefix);
		return EXIT_SUCCESS;
	}

	CLEANUP(freep) char *name = xasprintf("%s%s", prefix, word);

	return unknown_command(name);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2)
		return list_or_refuse("", NULL);
	if (text_equal(argv[1], "--version")) {
		printf("pmuctl %s\n", PMU_VERSION);
		return EXIT_SUCCESS;
	}

	const struct command *command = find(argv[1]);

	if (command)
		return command->run(argc - 1, argv + 1);

	CLEANUP(freep) char *family = xasprintf("%s ", argv[1]);
	CLEANUP(freep) char *name = xasprintf("%s%s", family, argc > 2 ? argv[2] : "");

	if (!any_starts_with(family))
		return list_or_refuse("", argv[1]);
	command = find(name);
	return command ? command->run(argc - 2, argv + 2) : list_or_refuse(family, argv[2]);
}

static void ignore_signal(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	/* A limit on file size then fails a write as a full disk does. Unlike SIG_IGN, a handler ends at
	 * exec. */
	signal(SIGXFSZ, ignore_signal);
	file_protect_inputs();

	int status = dispatch(argc, argv);
	const char *cause = fflush(stdout) != 0 ? strerror(errno) : "an earlier write failed";

	if (ferror(stdout) && status == EXIT_SUCCESS) {
		log_error("standard output cannot be written: %s. Check the free space.", cause);
		return EXIT_FAILURE;
	}
	return status;
}
