/* A table's metrics, computed from saved counts. */
#pragma once

#include "formats/counts/counts.h"
#include "table/scope.h"

struct evaluation {
	bool has_value;
	double value;
	bool found_a_count;
	bool is_mismatched;     /* each event has a count, but they do not belong together */
	struct error reason;    /* why it has no value */
	struct strings caveats; /* how the value falls short; each continues the metric's name */
};

/* Binds the counts to the table. The caller releases the scope. */
struct scope scope_for_counts(struct table *table, struct core_identity *core, struct counts *counts);

/* The caller releases `caveats`. */
void evaluate_metric(struct scope *scope, const struct counts *counts, const struct metric *metric,
		     struct evaluation *evaluation);
