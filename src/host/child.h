/*
 * A command under measurement. It is forked but held before exec, so that events (with enable_on_exec) can be
 * opened on its pid first.
 *
 * From child_start() to child_release(), SIGINT, SIGQUIT, SIGTERM and SIGHUP do not end this process, so that
 * it lives to report. They reach the command once: from the terminal, or else passed on from here.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "host/host.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NO_SUCH_COMMAND = 127 };

/* Start it zeroed, under CLEANUP(child_release). */
struct child {
	pid_t pid;           /* 0 without a command */
	int fd;              /* readable when child_finished() has news; for poll() */
	int exit_status;     /* as a shell gives it: 128 + the signal, 126 or 127 */
	int signal;          /* the one that killed the command, or 0 */
	bool is_interrupted; /* one of those signals came */

	const char *name;
	int gate_fd;
	bool started, finished;
	sigset_t old_mask;
};

/* With `argv` NULL there is no command, and the first of those signals is the finish. */
int child_start(struct child *child, char *const *argv, struct error *error);

/* Lets the command exec. If it cannot, `exit_status` is 127 or 126. */
int child_run(struct child *child, struct error *error);

/* Does not block. */
bool child_finished(struct child *child);

/* Blocks until the finish, and returns `exit_status`. */
int child_wait(struct child *child);

/* Ends a command that is held or still running, and gives the signals back. */
void child_release(struct child *child);
