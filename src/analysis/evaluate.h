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

/* The counts must be bound to the scope's table. The caller releases `caveats`. */
void evaluate_metric(struct scope *scope, const struct counts *counts, const struct metric *metric,
		     struct evaluation *evaluation);
