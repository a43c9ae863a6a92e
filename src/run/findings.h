/* What stands out in a run, in words. Each finding has a kind, a title, its evidence and advice. */
#pragma once

#include "run/run.h"

json_t *run_findings(const struct run *run);

/* Adds those of a comparison to `findings`. */
void comparison_findings(const json_t *comparison, json_t *findings);
