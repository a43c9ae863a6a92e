/* A summary's functions and lines in order, as `profile report --json` prints them. */
#pragma once

#include <jansson.h>

#include "profile/summary.h"

/* With a baseline, the order is by the size of the change. Otherwise it is by self or by total. */
json_t *profile_ranking(const struct profile_summary *summary, size_t most, bool by_total);

void profile_ranking_print(const json_t *ranking, FILE *stream);
