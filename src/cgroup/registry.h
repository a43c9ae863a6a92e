/*
 * The registry knows which account each cgroup's counts go to: that of the deepest cgroup that matches, of
 * itself and its ancestors.
 *
 * Samples name a cgroup by its id alone. Paths come from walks of the tree, and from the kernel's record of a
 * new cgroup, which also covers one that is gone before the next walk. Counts of an id that is not yet known
 * wait in an account of their own.
 */
#pragma once

#include "base/keymap.h"
#include "cgroup/options.h"
#include "cgroup/totals.h"

#define OTHER_CGROUPS "other"

enum { MOST_CORE_TYPES = 8 };

struct account {
	char *path; /* empty while it waits for one */
	struct cgroup_names names;
	struct cgroup_totals totals[MOST_CORE_TYPES];
	double ns;
	unsigned n_doubted_runs;
	bool is_kept;
};

/* Start it zeroed, with the first two set. */
struct registry {
	const struct cgroup_options *options;
	struct cgroup_stats *stats;

	struct cgroup_layout layouts[MOST_CORE_TYPES];
	size_t n_layouts;
	struct account **accounts; /* sorted by path, so those that wait come first */
	size_t n_accounts, n_waiting;
	struct account *other; /* among them, while a cgroup is over the limit */
	size_t n_over_limit;

	struct keymap numbers; /* from an id to its node */
	struct cgroup_node *nodes;
	size_t n_nodes;
	bool wants_walk;

	struct first_run *first_runs; /* that wait for registry_check_first_runs() */
	size_t n_first_runs;
};

void registry_release(struct registry *registry);

void registry_charge(struct registry *registry, cgroup_id id, size_t layout, const struct count_delta *delta);

/*
 * A running task that is moved makes no switch, so its new cgroup is also named for what ran before the
 * move. A cgroup's first long runs are therefore cut down to the cgroup's own cpu.stat. Call it once the
 * rings are empty.
 */
void registry_check_first_runs(struct registry *registry, const char *root);

/* Takes in a new cgroup. */
void registry_learn(struct registry *registry, cgroup_id id, const char *path);

/* Drops the cgroups that are gone, and takes in the new ones. */
void registry_follow(struct registry *registry, const struct cgroup_tree *tree);

static inline size_t registry_served(const struct registry *registry)
{
	return registry->n_accounts - registry->n_waiting - (registry->other != NULL);
}
