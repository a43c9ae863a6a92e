/* A selection: what is to be counted on one PMU, taken from a table, with each formula compiled. */
#pragma once

#include "base/error.h"
#include "formula/formula.h"
#include "table/cores.h"
#include "table/vocabulary.h"

/* --metric-sets and --metrics. An item may be a list with commas. With neither, the default set is chosen. */
struct metric_choice {
	struct strings sets, names;
};

#define WHY_FILTERED "it opens, but counts nothing: the hypervisor filters it"

struct selection_request {
	const struct table *table; /* must outlive the selection */
	struct core_identity core;
	const struct metric_choice *choice; /* or NULL */

	/* NULL selects the core's own events. Otherwise those of the PMU with this sysfs name and identifier.
	 */
	const char *pmu, *identifier;

	/* Returns NULL if this host can count the event, or else why not. Without it, all can be counted. */
	const char *(*why_missing)(void *context, const struct event *event);
	void *context;
};

struct selected_metric {
	const struct metric *metric;
	struct formula *value, *weight; /* over the selection's events, by index */
	size_t *events;                 /* all that those two read, each once */
	size_t n_events;
	bool is_rate;     /* a count per duration_time: it adds up over CPUs, and `weight` is duration_time */
	bool keeps_sign;  /* it is a user's. Ours are 0 where the formula is below that */
	int word;         /* in the vocabulary, or -1 */
	int weight_event; /* the event that `weight` consists of, or -1 */
};

struct selection {
	const struct event **events;
	size_t n_events;
	int cycles, instructions; /* indexes in `events`, or -1; a core's are selected whenever they can be
				     counted */
	struct selected_metric *metrics;
	size_t n_metrics;
	int metric_of_word[VOCABULARY_MAX]; /* or -1 */
	struct omission *omissions;
	size_t n_omissions;
	const struct metric **unchosen; /* a user's metrics that are in none of the chosen sets */
	size_t n_unchosen;
};

/* Fails only for a core, and a name that nobody knows; all else that cannot be had becomes an omission. */
int selection_new(const struct selection_request *request, struct selection **selection, struct error *error);
void selection_free(struct selection *selection);
DEFINE_CLEANUP(struct selection *, selection_free)

/* Adds the names that a request's `sets` may hold. */
void selection_known_sets(const struct table *table, struct strings *sets);

void metric_choice_release(struct metric_choice *choice);

bool selection_omits_metric(const struct selection *selection, const char *name);

/* Each may be NULL. A standard metric has the same on every core. */
const char *selected_metric_unit(const struct selected_metric *metric);
const char *selected_metric_help(const struct selected_metric *metric);

/* The index of the event, or -1. */
int selection_find_event(const struct selection *selection, const char *name);
