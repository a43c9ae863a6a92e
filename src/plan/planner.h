/*
 * The planner: puts a selection's events into groups that fit the PMU. In order of priority, all events of a
 * formula share a group; cycles, then instructions, are in every group; and the groups are few.
 */
#pragma once

#include "plan/plan.h"

/*
 * `counters` is the usable budget. Where the selection has cycles it includes the cycle counter, which counts
 * nothing else, so cycles lead every group. The same input gives the same plan.
 */
struct plan *plan_new(const struct selection *selection, unsigned counters);
