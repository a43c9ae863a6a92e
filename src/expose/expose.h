/*
 * Writes metric families as Prometheus text 0.0.4 or OpenMetrics 1.0. Start a family, then give all of its
 * series. A family without series leaves no trace, and a value that is not finite is left out.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "expose/series.h"

enum expose_format { EXPOSE_TEXT, EXPOSE_OPENMETRICS };

/*
 * A chain of labels, written from its root. One with a NULL or empty value is left out. A value may hold any
 * bytes: those that are not UTF-8 are written as %NN.
 */
struct labels {
	const struct labels *parent;
	const char *name, *value;
	size_t name_length;
};

#define LABEL(parent, name, value) (&(const struct labels){ (parent), (name), (value), strlen(name) })

/* Set the first three, and zero the rest. */
struct expose {
	struct buf *out;
	enum expose_format format;
	unsigned excluded; /* the collectors to leave out */

	const struct series_family *family; /* NULL if it is left out */
	size_t name_length;
	bool header_written;

	struct labels shared; /* stands for the text */
	char shared_text[256];
	size_t shared_length;
};

/*
 * Returns labels that mean the same and are quicker to write, for many series that begin with them. The
 * result lasts until the next call, and no longer than `labels`, which must not lead to an earlier result.
 */
const struct labels *expose_share(struct expose *expose, const struct labels *labels);

/* Returns false if it is left out, and then its values are ignored. */
bool expose_family(struct expose *expose, enum series_id id);

/* For a family that is not in the table. It must last until the next. */
bool expose_own_family(struct expose *expose, const struct series_family *family);

/* `labels` may be NULL. */
void expose_value(struct expose *expose, const struct labels *labels, double value);

/* A family of one series without labels. */
void expose_single(struct expose *expose, enum series_id id, double value);

/* counts[i] is of bucket i alone, up to bounds[i]; counts[n_bounds] is of all that is larger. */
void expose_histogram(struct expose *expose, const struct labels *labels, const double *bounds,
		      const uint64_t *counts, size_t n_bounds, double sum);

/* Ends the document. */
void expose_finish(struct expose *expose);
