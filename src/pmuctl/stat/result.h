/* What `pmuctl stat` found: first as the JSON that docs/commands.md describes, and from that as text. */
#pragma once

#include <jansson.h>

#include "task/task.h"

struct stat_run {
	char *const *command; /* NULL if `pid` or `cgroup` was counted */
	const char *cgroup;
	const struct topology *topology;
	pid_t pid;
	int exit_status, signal;
	bool is_stopped; /* by --duration, before the command's end */
	double seconds;
	double waited_cpu_seconds; /* of the command and the children that it waited for, as wait() gives it
				    */
};

json_t *stat_result(const struct task *task, const struct stat_run *run);

/* That of the section with the most CPU time; null if there is none. */
json_t *stat_bottleneck(const json_t *cores);

void stat_add_text(const json_t *result, struct buf *out);
