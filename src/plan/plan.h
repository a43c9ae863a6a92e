/* A plan: the groups in which a selection is counted, and the order of their turns. */
#pragma once

#include "table/selection.h"

enum { PLAN_MAX_GROUP_SIZE = 33 };

/* A metric that a group's turn says something about. */
struct group_metric {
	size_t metric;
	bool is_complete;      /* the group has all of its events */
	bool has_exact_weight; /* every group has its weight */
	int rarest_event; /* of those that it has, as a position in the metric's; -1 if every group has them
			   */
};

struct plan_group {
	size_t events[PLAN_MAX_GROUP_SIZE]; /* indexes in the selection, in the order in which to open them */
	size_t n_events;
	size_t first_fd; /* the leader's place among the descriptors of all groups */
	struct group_metric *metrics;
	size_t n_metrics;
};

enum plan_grouping {
	PLAN_TOGETHER,
	PLAN_SPLIT,
	PLAN_UNCOUNTED, /* one of its events is in no group: there is only the cycle counter */
};

/* It never changes once it is made. */
struct plan {
	unsigned counters;
	struct plan_group *groups;
	size_t n_groups, n_fds;
	enum plan_grouping *grouping; /* for each metric of the selection */
	size_t *turns;                /* one rotation: the groups in their order, some more than once */
	size_t n_turns;
};

void plan_free(struct plan *plan);
DEFINE_CLEANUP(struct plan *, plan_free)

/* The position of the event in the group, or -1. */
int plan_group_find(const struct plan_group *group, size_t event);
bool plan_group_has(const struct plan_group *group, const size_t *events, size_t count);
bool plan_group_has_metric(const struct plan_group *group, const struct selected_metric *metric);

/* Whether every group has the metric, so that it is no estimate. */
bool plan_is_exact(const struct plan *plan, const struct selected_metric *metric);
