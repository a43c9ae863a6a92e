/* What `pmuctl stat` found: first as the JSON that docs/stat.md describes, and from that as text. */
#pragma once

#include <jansson.h>

#include "task/task.h"

struct stat_run {
	char *const *command; /* NULL if `pid` was counted */
	pid_t pid;
	int exit_status, signal;
	double seconds;
	double waited_cpu_seconds; /* of the command and the children that it waited for, as wait() gives it
				    */
};

json_t *stat_result(const struct task *task, const struct stat_run *run);

void stat_add_text(const json_t *result, struct buf *out);
