/* Whether a file's metric that has a name of the vocabulary also has its meaning. */
#pragma once

#include "table/cores.h"

/*
 * It does if its file vouches for it, or if it gives the same values as the core's built-in metric. Where the
 * core has none, that of any other core will do. One that cannot be compiled is left to other checks.
 */
bool metric_is_standard(const struct metric *metric, const struct table *table, const struct table *builtin,
			const struct core_identity *core);

/* Puts CUSTOM_PREFIX before the name of the metric, here and in the formulas that use it. */
void table_rename_as_custom(struct table *table, const char *name);
