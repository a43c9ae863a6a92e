/* From one CPU's reading, which has one group's events, to the growth of every event and metric. */
#pragma once

#include "totals/totals.h"

/* Call it whenever the CPU's counters are opened. Its ratios carry over from any earlier plan. */
void multiplex_open_cpu(struct totals *totals, int cpu, const struct plan *plan);

void multiplex_add(struct totals *totals, const struct reading *reading);
