/*
 * Totals are kept by name, so that none goes down when a reload or a pause replaces a plan. An array of
 * totals has the columns that are counted now first, and then those that were counted once.
 */
#pragma once

#include "pmu/domain.h"

/* Start it zeroed. */
struct columns {
	struct column {
		char *name;
		double meaning;   /* changes with an event's encoding, and with all that a metric's value uses
				   */
		size_t old_index; /* before the last change; `n_old` or more if it is new */
		bool is_same;     /* it was counted before that, and with the same meaning */
	} * items;
	size_t count, n_current, n_old;
};

/* Puts the domain's events first, or only those that `chosen` lists. Then move every array of totals. */
void columns_take_events(struct columns *columns, const struct domain *domain, const size_t *chosen,
			 size_t count);

/* The same for the first `count` of its metrics. */
void columns_take_metrics(struct columns *columns, const struct domain *domain, size_t count);

/* Returns the array in the new order, with zeros for new columns. It frees the old one, which may be NULL. */
void *columns_move(const struct columns *columns, void *array, size_t size);

#define COLUMNS_MOVE(columns, array) ((array) = columns_move((columns), (array), sizeof(*(array))))

void columns_release(struct columns *columns);
