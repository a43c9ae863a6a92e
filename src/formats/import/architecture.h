/* What the Arm architecture defines for all cores, for foreign files that use it without defining it. */
#pragma once

#include "table/table.h"

/* By Arm's name, or by one of perf's generic names. NULL if there is none. */
const struct event *common_event_by_name(const char *name);
const struct event *common_event_by_code(uint64_t code);

/* The formula of a first-level top-down metric, in percent of slots, or NULL. */
const char *common_topdown_formula(const char *name);
