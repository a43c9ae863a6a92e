/* --repeat: the results of several runs, as one. */
#pragma once

#include <jansson.h>

#include "task/task.h"

/* Start it zeroed, under CLEANUP(repeats_release). */
struct repeats {
	json_t *results;
	bool is_short; /* so each run counts one group, whole */
};

void repeats_release(struct repeats *repeats);

/* Before each run. The first counts one group, and shows whether the command is long enough for all. */
void repeats_prepare(const struct repeats *repeats, struct task *task);

/* Takes the result of the run that `task` has just counted. */
void repeats_add(struct repeats *repeats, const struct task *task, json_t *result);

/* A result with the means, their margins, and each run's own in "runs". */
json_t *repeats_result(const struct repeats *repeats, const struct task *task);
