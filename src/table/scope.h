/* The names of a table, as its formulas see them on one core: events first, then constants, then metrics. */
#pragma once

#include "formula/formula.h"
#include "table/cores.h"

struct scope_name;

struct scope {
	const struct table *table; /* must not change while the scope is in use */
	const struct core_identity *core;

	/* For has_event(), and optional: as in struct selection_request. */
	const char *(*why_missing)(void *context, const struct event *event);
	/* Optional: whether to take a name that is not known here for some event, to see what follows it. */
	bool (*stands_in)(void *context, const char *name);
	void *context;

	char *unknown_name; /* after -ENOENT */
	struct scope_name *names;
	size_t n_names, n_suggestions;
};

/* Start it with `table` and `core`, and the rest zeroed. */
void scope_release(struct scope *scope);

/*
 * formula_compile(), with events numbered as in the table. An unknown name gives -ENOENT; a #literal or a
 * count of slots whose value is not known gives -ENODATA.
 */
int scope_compile(struct scope *scope, const char *text, struct formula **formula, struct error *error);
