/* Replacing rotations: at the start, on a reload, for a new CPU, and after a pause. */
#pragma once

#include "sample/state.h"

/* Finds the domains anew, and replaces those that changed. On a fault nothing changes. */
int rebuild_rotations(struct sampler *sampler, const struct config *config, struct error *error);

/* Probes and plans one again, and starts it. */
int rebuild_plan(struct sampler *sampler, struct rotation *rotation, struct error *error);

/* Moves those of system PMUs to the CPUs that their drivers now use. */
void rebuild_moved_uncore(struct sampler *sampler);

/* Whether a system PMU has appeared or gone, as when its driver is loaded after the daemon's start. */
bool rebuild_has_other_pmus(const struct sampler *sampler);
